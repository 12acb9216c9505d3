#include "cli/value_forms.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/unpack.h"
#include "cli/command.h"
#include "cli/output.h"
#include "importer/model.h"
#include "tensor/cells.h"
#include "tensor/forms/npy.h"

namespace rankex::cli {
namespace {

// An array's axes become the dimensions d0, d1 and so on.
absl::StatusOr<api::Value> DecodeValue(const FileBytes& packed) {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, Unpack(packed, Limits().scratch_bytes));
  if (!absl::StartsWith(file.bytes, "\x93NUMPY")) {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(file.bytes));
    return ParseValue(text);
  }
  RANKEX_ASSIGN_OR_RETURN(const NdArray array, DecodeNpy(file));
  if (array.size() == 0) return Invalid("the array is empty, which a dense tensor cannot be");
  const CellType cells =
      array.type == DataType::kInt8 ? CellType::kInt8 : Info(array.type).cell_type;
  RANKEX_ASSIGN_OR_RETURN(const Port port, MakePort("", "", array.type, array.shape));
  const TensorType type = port.type.WithCellType(cells);
  return Checked(api::Value::Wrap(type.ToString(), array.ToCells(type.cell_type()),
                                  array.size() * CellSize(type.cell_type())));
}

}  // namespace

absl::StatusOr<api::Value> ParseValue(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "0x")) return Checked(api::Value::Parse(std::string(text)));
  std::string bytes(text.size() / 2, '\0');
  RANKEX_RETURN_IF_ERROR(ParseHexCells(text, CellType::kInt8, bytes.size(), bytes.data()));
  return Checked(api::Value::FromBinary(bytes));
}

absl::StatusOr<api::Value> ReadValue(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "@")) return ParseValue(text);
  const std::string path(text);
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, ReadBytes(path));
  absl::StatusOr<api::Value> value = DecodeValue(file);
  if (!value.ok()) return At(path, value.status());
  return value;
}

std::string FormatValue(const api::Value& value, const std::string& format) {
  using Form = api::Value::Form;
  if (format == "json") return value.ToJson();
  if (format == "binary") {
    return "0x" + absl::AsciiStrToUpper(absl::BytesToHexString(value.ToBinary()));
  }
  return value.Print(format == "grid"      ? Form::kGrid
                     : format == "verbose" ? Form::kVerbose
                     : format == "hex"     ? Form::kHex
                                           : Form::kShort);
}

absl::Status WriteValue(const std::string& path, const api::Value& value,
                        const std::string& format) {
  if (!absl::EndsWith(path, ".npy")) return WriteOutput(path, FormatValue(value, format) + '\n');
  if (absl::StrContains(value.type(), '{'))
    return Invalid("only dense tensors can be written as .npy");
  constexpr DataType kDataTypes[] = {DataType::kDouble, DataType::kFloat, DataType::kBFloat16,
                                     DataType::kInt8};
  const std::vector<size_t> shape = value.shape();
  return WriteOutput(path, EncodeNpy({kDataTypes[static_cast<size_t>(value.cell_type())],
                                      Shape(shape.begin(), shape.end()),
                                      {std::make_shared<api::Value>(value), value.cells()}}));
}

}  // namespace rankex::cli
