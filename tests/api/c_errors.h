#ifndef RANKEX_TESTS_API_C_ERRORS_H_
#define RANKEX_TESTS_API_C_ERRORS_H_

#include <gtest/gtest.h>
#include <rankex/c_api.h>

#include <string>

// The message, or "" on success.
inline std::string Take(rankex_error* error) {
  std::string message = rankex_error_message(error);
  rankex_error_free(error);
  return message;
}

#define ASSERT_SUCCEEDS(call) ASSERT_EQ(Take(call), "")

#endif  // RANKEX_TESTS_API_C_ERRORS_H_
