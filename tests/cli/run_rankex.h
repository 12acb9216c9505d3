// Runs the built command as a user would.

#ifndef RANKEX_TESTS_CLI_RUN_RANKEX_H_
#define RANKEX_TESTS_CLI_RUN_RANKEX_H_

#include <functional>
#include <string>
#include <vector>

namespace rankex {

struct Outcome {
  int status = 0;  // The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

// `meanwhile` gets the id of the process, which is waited for afterwards. `out`, if it is
// given, is an open file to use as standard output.
Outcome RunRankex(const std::vector<std::string>& arguments, const std::string& input = "",
                  const std::function<void(int)>& meanwhile = nullptr, int out = -1);

// A folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  // Makes any folders in `name`, and returns the file's path.
  std::string Write(const std::string& name, const std::string& contents) const;
  std::string Read(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace rankex

#endif  // RANKEX_TESTS_CLI_RUN_RANKEX_H_
