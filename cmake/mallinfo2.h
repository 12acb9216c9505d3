// What the plugin reads of mallinfo2(), for a glibc older than 2.33. Its mallinfo() counts in 32
// bits.

#ifndef RANKEX_CMAKE_MALLINFO2_H_
#define RANKEX_CMAKE_MALLINFO2_H_

#include <malloc.h>

#if !__GLIBC_PREREQ(2, 33)

#include <cstdio>
#include <cstdlib>
#include <string>

struct mallinfo2 {
  size_t uordblks = 0;  // In use in the arenas.
  size_t hblkhd = 0;    // In blocks that are mapped on their own.
};

inline struct mallinfo2 mallinfo2() {
  char* text = nullptr;
  size_t size = 0;
  FILE* const stream = open_memstream(&text, &size);
  if (stream == nullptr) return {};
  malloc_info(0, stream);
  std::fclose(stream);
  const std::string report(text, size);
  std::free(text);
  // The sums over all arenas come last.
  const auto bytes = [&](const char* type) -> size_t {
    const std::string key = "size=\"";
    const size_t place = report.find(key, report.rfind(type));
    return place == std::string::npos ? 0 : std::strtoull(&report[place + key.size()], nullptr, 10);
  };
  return {bytes("\"current\"") - bytes("\"fast\"") - bytes("\"rest\""), bytes("\"mmap\"")};
}

#endif

#endif  // RANKEX_CMAKE_MALLINFO2_H_
