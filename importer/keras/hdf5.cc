#include "importer/keras/hdf5.h"

#include <hdf5.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex::keras {
namespace {

// The child writes these to shared memory, each before its name, its sizes and its data. All four
// parts start at multiples of eight bytes.
struct Record {
  enum class Kind : uint64_t { kNothing, kFloats, kDoubles, kStrings, kFailure, kEnd };

  Kind kind = Kind::kNothing;
  uint64_t name_bytes = 0;
  uint64_t rank = 0;
  uint64_t data_bytes = 0;  // Each string ends in a zero.
};

constexpr size_t kFailureBytes = 1024;

size_t Padded(size_t bytes) { return (bytes + 7) & ~size_t{7}; }

// Runs in the child, and so closes nothing.
class Dumper {
 public:
  explicit Dumper(absl::Span<char> memory) : memory_(memory) {}

  [[noreturn]] void Dump(absl::string_view bytes) {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    H5PLset_loading_state(0);
    const hid_t access = Check(H5Pcreate(H5P_FILE_ACCESS));
    Check(H5Pset_fapl_core(access, 1 << 20, false));
    Check(H5Pset_file_image(access, const_cast<char*>(bytes.data()), bytes.size()));
    const hid_t file = Check(H5Fopen("model", H5F_ACC_RDONLY, access));
    AddAttributes(Check(H5Oopen(file, "/", H5P_DEFAULT)));
    const auto visit = [](hid_t root, const char* name, const H5L_info_t* link, void* self) {
      static_cast<Dumper*>(self)->AddObject(root, name, link->type);
      return herr_t{0};
    };
    Check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visit, this));
    Add(Record::Kind::kEnd, "", {}, 0);
    _exit(0);
  }

 private:
  [[noreturn]] void Fail(absl::string_view cause) {
    const std::string message = absl::StrCat(place_.empty() ? "" : Quote(place_) + ": ", cause);
    is_failing_ = true;
    Add(Record::Kind::kFailure, message.substr(0, kFailureBytes / 2), {}, 0);
    _exit(0);
  }

  // Fails with the library's innermost reason.
  template <typename Result>
  Result Check(Result result) {
    if (result >= 0) return result;
    std::string reason;
    const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) {
      if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
      return herr_t{0};
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &reason);
    Fail("the HDF5 data is damaged: " + reason);
  }

  // Returns the room for the data.
  char* Add(Record::Kind kind, const std::string& name, const std::vector<hsize_t>& sizes,
            size_t data_bytes) {
    const size_t head = sizeof(Record) + Padded(name.size()) + sizes.size() * sizeof(hsize_t);
    if (!is_failing_ && head + Padded(data_bytes) + kFailureBytes > memory_.size()) Fail(kTooLarge);
    const Record record{kind, name.size(), sizes.size(), data_bytes};
    char* start = memory_.data();
    std::memcpy(start, &record, sizeof record);
    name.copy(start + sizeof record, name.size());
    std::ranges::copy(sizes,
                      reinterpret_cast<hsize_t*>(start + sizeof record + Padded(name.size())));
    memory_.remove_prefix(head + Padded(data_bytes));
    return start + head;
  }

  size_t CountPoints(hid_t space, size_t bytes_each) {
    const size_t count = Check(H5Sget_simple_extent_npoints(space));
    if (count > memory_.size() / std::max<size_t>(bytes_each, 1)) Fail(kTooLarge);
    return count;
  }

  void AddStrings(hid_t attribute, const std::string& name) {
    const hid_t type = Check(H5Aget_type(attribute));
    if (H5Tget_class(type) != H5T_STRING) return;
    const size_t width = H5Tget_size(type);
    const size_t count = CountPoints(Check(H5Aget_space(attribute)), width);
    std::vector<char*> buffer(count * width / sizeof(char*) + 1);
    Check(H5Aread(attribute, type, buffer.data()));
    const bool varies = Check(H5Tis_variable_str(type)) > 0;
    std::string joined;
    for (size_t i = 0; i < count; ++i) {
      const char* text = varies ? buffer[i] : reinterpret_cast<char*>(buffer.data()) + i * width;
      if (text != nullptr) joined.append(text, strnlen(text, varies ? memory_.size() : width));
      joined += '\0';
      if (joined.size() > memory_.size()) Fail(kTooLarge);
    }
    joined.copy(Add(Record::Kind::kStrings, name, {}, joined.size()), joined.size());
  }

  void AddAttributes(hid_t object) {
    const auto visit = [](hid_t owner, const char* name, const H5A_info_t*, void* pointer) {
      auto& self = *static_cast<Dumper*>(pointer);
      self.AddStrings(self.Check(H5Aopen(owner, name, H5P_DEFAULT)),
                      absl::StrCat(self.place_, "@", name));
      return herr_t{0};
    };
    Check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, visit, this));
  }

  void AddNumbers(hid_t set) {
    const hid_t type = Check(H5Dget_type(set));
    const H5T_class_t kind = H5Tget_class(type);
    if (kind != H5T_FLOAT && kind != H5T_INTEGER) return;
    const hid_t storage = Check(H5Dget_create_plist(set));
    if (H5Pget_layout(storage) == H5D_VIRTUAL || H5Pget_external_count(storage) != 0)
      Fail("its data lies in another file");
    const hid_t space = Check(H5Dget_space(set));
    std::vector<hsize_t> sizes(Check(H5Sget_simple_extent_ndims(space)));
    Check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
    const bool is_float = kind == H5T_FLOAT && H5Tget_size(type) <= sizeof(float);
    const size_t width = is_float ? sizeof(float) : sizeof(double);
    const size_t bytes = CountPoints(space, width) * width;
    char* data =
        Add(is_float ? Record::Kind::kFloats : Record::Kind::kDoubles, place_, sizes, bytes);
    Check(H5Dread(set, is_float ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL,
                  H5P_DEFAULT, data));
  }

  void AddObject(hid_t root, const char* name, H5L_type_t link) {
    if (absl::StartsWith(name, "optimizer")) return;
    place_ = name;
    // Some versions of Keras wrote paths as Windows does.
    std::ranges::replace(place_, '\\', '/');
    if (link != H5L_TYPE_HARD) Fail("it is a link to another place");
    const hid_t object = Check(H5Oopen(root, name, H5P_DEFAULT));
    H5Iget_type(object) == H5I_DATASET ? AddNumbers(object) : AddAttributes(object);
  }

  static constexpr absl::string_view kTooLarge = "it claims far more data than the file holds";

  absl::Span<char> memory_;
  std::string place_;
  bool is_failing_ = false;
};

void Confine(size_t file_bytes) {
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGINT, SIGTERM})
    std::signal(signal, SIG_DFL);
  close(STDERR_FILENO);
  const rlim_t seconds = 3 + (file_bytes >> 22);
  const rlimit time = {seconds, seconds};
  const rlimit none = {0, 0};
  setrlimit(RLIMIT_CPU, &time);
  setrlimit(RLIMIT_CORE, &none);
  setrlimit(RLIMIT_NOFILE, &none);
}

// Takes nothing on trust, as the child may have gone astray.
absl::StatusOr<Hdf5Contents> Collect(const std::shared_ptr<const char>& memory, size_t size) {
  Hdf5Contents contents;
  absl::string_view rest(memory.get(), size);
  std::string last;
  const auto take = [&](size_t bytes) {
    const absl::string_view taken = rest.substr(0, bytes);
    rest.remove_prefix(std::min(Padded(taken.size()), rest.size()));
    return taken;
  };
  while (true) {
    Record record;
    take(sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
    const std::string name(take(std::min<size_t>(record.name_bytes, 1 << 16)));
    if (record.kind == Record::Kind::kEnd) return contents;
    if (record.kind == Record::Kind::kFailure) return Invalid(name);
    Shape shape(std::min<size_t>(record.rank, H5S_MAX_RANK));
    for (int64_t& extent : shape)
      take(sizeof extent).copy(reinterpret_cast<char*>(&extent), sizeof extent);
    const absl::string_view data = take(record.data_bytes);
    const DataType type =
        record.kind == Record::Kind::kFloats ? DataType::kFloat : DataType::kDouble;
    if (record.kind == Record::Kind::kStrings) {
      std::vector<std::string> strings = absl::StrSplit(data, '\0');
      strings.pop_back();
      contents[name] = NdArray::OfStrings({std::ssize(strings)}, strings);
    } else if ((record.kind == Record::Kind::kFloats || record.kind == Record::Kind::kDoubles) &&
               CountElements(shape) == static_cast<int64_t>(data.size() / Info(type).size)) {
      contents[name] = {type, shape, {memory, data.data()}};
    } else {
      return Invalid("the HDF5 data is damaged", last.empty() ? "" : " after " + Quote(last),
                     ": the HDF5 library could not get through it");
    }
    last = name;
  }
}

}  // namespace

absl::StatusOr<Hdf5Contents> ReadHdf5(absl::string_view bytes) {
  // Keras compresses nothing, so only narrow numbers grow. Pages that are not used cost nothing.
  const size_t size = 8 * bytes.size() + (1 << 20);
  void* shared = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (shared == MAP_FAILED)
    return absl::ResourceExhaustedError("there is not enough memory for the weights");
  const std::shared_ptr<const char> memory(static_cast<char*>(shared),
                                           [shared, size](const char*) { munmap(shared, size); });
  const pid_t child = fork();
  if (child < 0)
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start the process that reads HDF5: ", std::strerror(errno)));
  if (child == 0) {
    Confine(bytes.size());
    // An exception must not unwind into the parent's code.
    [&]() noexcept { Dumper({static_cast<char*>(shared), size}).Dump(bytes); }();
  }
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return Collect(memory, size);
}

}  // namespace rankex::keras
