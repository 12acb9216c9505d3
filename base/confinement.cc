#include "base/confinement.h"

#include <utility>

#include "absl/strings/match.h"
#include "base/file.h"

namespace rankex {
namespace {

thread_local const FileConfinement* confinement = nullptr;

}  // namespace

FileConfinement::FileConfinement(const std::string& folder)
    : folder_(RealPath(folder)), outer_(std::exchange(confinement, this)) {}

FileConfinement::~FileConfinement() { confinement = outer_; }

bool FileConfinement::Allows(const std::string& path) {
  if (confinement == nullptr) return true;
  return !confinement->folder_.empty() &&
         absl::StartsWith(RealPath(path), confinement->folder_ + "/");
}

}  // namespace rankex
