// Keeps readers of untrusted files away from the machine's other files.

#ifndef RANKEX_TENSOR_CONFINEMENT_H_
#define RANKEX_TENSOR_CONFINEMENT_H_

#include <string>

namespace rankex {

// While one exists, ReadBytes() and ReadText() on its thread see only what lies under its folder.
// A model names further files in many ways, and this holds for all of them.
class FileConfinement {
 public:
  explicit FileConfinement(const std::string& folder);
  FileConfinement(const FileConfinement&) = delete;
  ~FileConfinement();

  bool Allows(const std::string& path) const;

 private:
  std::string folder_;
  const FileConfinement* outer_;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_CONFINEMENT_H_
