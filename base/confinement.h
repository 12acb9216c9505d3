// Keeps readers of untrusted files away from the machine's other files.

#ifndef RANKEX_BASE_CONFINEMENT_H_
#define RANKEX_BASE_CONFINEMENT_H_

#include <string>

namespace rankex {

// While one exists, ReadBytes() and ReadText() on its thread see only what lies under its folder.
// A model names further files in many ways, and this holds for all of them.
class FileConfinement {
 public:
  explicit FileConfinement(const std::string& folder);
  FileConfinement(const FileConfinement&) = delete;
  ~FileConfinement();

  // On this thread.
  static bool Allows(const std::string& path);

 private:
  std::string folder_;
  const FileConfinement* outer_;
};

}  // namespace rankex

#endif  // RANKEX_BASE_CONFINEMENT_H_
