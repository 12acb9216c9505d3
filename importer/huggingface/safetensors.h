#ifndef RANKEX_IMPORTER_HUGGINGFACE_SAFETENSORS_H_
#define RANKEX_IMPORTER_HUGGINGFACE_SAFETENSORS_H_

#include <map>
#include <string>

#include "tensor/nd_array.h"

namespace rankex::huggingface {

using Weights = std::map<std::string, NdArray>;

// The tensors of real numbers beside the file `config`, in model.safetensors or in the shards that
// its index lists. They stay in the mapped files. Fails through array::Refuse().
Weights ReadWeights(const std::string& config);

}  // namespace rankex::huggingface

#endif  // RANKEX_IMPORTER_HUGGINGFACE_SAFETENSORS_H_
