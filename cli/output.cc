#include "cli/output.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/opened_files.h"
#include "base/status.h"
#include "base/text.h"

namespace rankex::cli {
namespace {

volatile std::sig_atomic_t held_signal = 0;

}  // namespace

void Remark(absl::string_view label, absl::string_view text) {
  std::cerr << label << EscapeControls(text) << '\n';
}

bool Warnings::Show(const std::string& warning) {
  constexpr size_t kMostShown = 40;
  if (seen_.size() <= kMostShown && seen_.insert(warning).second)
    Remark("warning: ", seen_.size() <= kMostShown ? warning : "and more such warnings");
  return seen_.size() <= kMostShown;
}

absl::Status WriteUninterrupted(const std::string& path, absl::FunctionRef<absl::Status()> write) {
  // A pipe or a device has no draft, and may keep us waiting for ever.
  if (std::error_code ignored; std::filesystem::is_other(path, ignored)) return write();
  std::map<int, void (*)(int)> before;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    before[signal] = std::signal(signal, [](int number) { held_signal = number; });
  }
  const absl::Cleanup release = [&] {
    for (const auto& [signal, handler] : before) std::signal(signal, handler);
    if (held_signal != 0) std::raise(held_signal);
  };
  return write();
}

absl::Status WriteOutput(const std::string& path, absl::string_view contents) {
  if (path == "-") {
    std::cout.write(contents.data(), std::ssize(contents));
    return absl::OkStatus();
  }
  if (OpenedFiles::Include(path)) {
    return Invalid(path, ": this command has read that file, and so does not write over it");
  }
  std::cout.flush();  // The path may be another name for it.
  return WriteUninterrupted(path, [&] { return WriteFile(path, contents); });
}

void Progress::Show(absl::string_view activity, size_t done, size_t total) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (!is_terminal) return;
  const double now =
      std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  // Work that ends soon shows nothing.
  if (next_second_ == 0) next_second_ = now + 0.3;
  if (now < next_second_) return;
  next_second_ = now + 0.1;
  shown_ = true;
  std::cerr << '\r' << activity << ": " << done << (total > 0 ? absl::StrCat(" of ", total) : "")
            << "\033[K" << std::flush;
}

void Progress::Clear() {
  if (std::exchange(shown_, false)) std::cerr << "\r\033[K" << std::flush;
}

}  // namespace rankex::cli
