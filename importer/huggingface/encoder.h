// The encoders of the BERT family, and the heads on them, as `transformers` computes them.

#ifndef RANKEX_IMPORTER_HUGGINGFACE_ENCODER_H_
#define RANKEX_IMPORTER_HUGGINGFACE_ENCODER_H_

#include <map>
#include <string>
#include <vector>

#include "importer/array/ops.h"
#include "importer/huggingface/safetensors.h"
#include "importer/huggingface/settings.h"

namespace rankex::huggingface {

using array::Array;

struct Family;

// Fails through array::Refuse().
class Encoder {
 public:
  // Refuses another architecture, with the command that exports it.
  Encoder(const Settings& config, const std::string& path);

  std::vector<std::string> InputNames() const;
  int64_t layers() const;
  int64_t most_tokens() const;

  // The outputs by name, the head's first. Each of the InputNames() is [batch, tokens].
  std::vector<std::pair<std::string, Array>> Build(const std::vector<Array>& inputs);

 private:
  bool Has(const std::string& name) const { return weights_.contains(name); }
  Array Weight(const std::string& name, int rank);
  Array Linear(const Array& x, const std::string& name);
  Array Normalized(const Array& x, const std::string& name);
  Array Activated(const Array& x) const;
  Array Embed(const std::vector<Array>& inputs);
  Array Attend(const Array& x, const Array& bias, const std::string& layer);
  Array Layer(const Array& x, const Array& bias, const std::string& layer);
  Array Pooled(const Array& states);
  Array PredictTokens(const Array& states);
  // Its name and its array, which is null if there is none.
  std::pair<std::string, Array> Head(const Array& states);

  Settings config_;
  const Family& family_;
  Weights weights_;  // Without the family's prefix.
  array::Builder* builder_ = nullptr;
  std::map<std::string, Array> constants_;
};

}  // namespace rankex::huggingface

#endif  // RANKEX_IMPORTER_HUGGINGFACE_ENCODER_H_
