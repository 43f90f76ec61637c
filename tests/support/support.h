#ifndef FLEETPROF_TESTS_SUPPORT_SUPPORT_H_
#define FLEETPROF_TESTS_SUPPORT_SUPPORT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

// Tests run in the project's root, so "examples/samples/..." can be opened.
namespace fleetprof::testing {

// A path in the corpus: FLEETPROF_CORPUS, or else ../shared/corpus.
std::string CorpusPath(const std::string& relative);
// The sorted paths in a folder of the corpus whose names end in `suffix`.
std::vector<std::string> CorpusFiles(const std::string& folder,
                                     const std::string& suffix);
// With CI=true, a missing corpus also fails the current test.
bool HaveCorpus();

// A file's content. The test fails if it cannot be read.
std::string Slurp(const std::string& path);

// A new empty folder, removed when the tests end.
std::string NewFolder();

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `status` has that code and its message holds `text`.
::testing::AssertionResult Fails(const absl::Status& status,
                                 absl::StatusCode code,
                                 const std::string& text);

}  // namespace fleetprof::testing

#define SKIP_WITHOUT_CORPUS()              \
  if (!::fleetprof::testing::HaveCorpus()) \
  GTEST_SKIP() << "no corpus: set FLEETPROF_CORPUS"

#define EXPECT_OK(...) \
  EXPECT_EQ(::fleetprof::testing::StatusOf(__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) \
  ASSERT_EQ(::fleetprof::testing::StatusOf(__VA_ARGS__), absl::OkStatus())

// EXPECT_FAILS(Parse("x"), kInvalidArgument, "column 2")
#define EXPECT_FAILS(expression, code, text)                                  \
  EXPECT_TRUE(                                                                \
      ::fleetprof::testing::Fails(::fleetprof::testing::StatusOf(expression), \
                                  absl::StatusCode::code, text))

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSERT_OK_AND_ASSIGN(target, ...)                                  \
  FLEETPROF_ASSERT_ASSIGN_(GTEST_CONCAT_TOKEN_(result_, __LINE__), target, \
                           __VA_ARGS__)
#define FLEETPROF_ASSERT_ASSIGN_(result, target, ...) \
  auto result = (__VA_ARGS__);                        \
  ASSERT_OK(result);                                  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // FLEETPROF_TESTS_SUPPORT_SUPPORT_H_
