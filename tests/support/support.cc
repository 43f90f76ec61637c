#include "tests/support/support.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <list>

#include "absl/strings/match.h"
#include "base/file.h"
#include "base/limits.h"

namespace fleetprof::testing {

std::string CorpusPath(const std::string& relative) {
  const char* root = std::getenv("FLEETPROF_CORPUS");
  return std::string(root != nullptr ? root : "../shared/corpus") + "/" +
         relative;
}

std::vector<std::string> CorpusFiles(const std::string& folder,
                                     const std::string& suffix) {
  std::vector<std::string> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(CorpusPath(folder))) {
    if (absl::EndsWith(entry.path().string(), suffix)) {
      paths.push_back(entry.path());
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

bool HaveCorpus() {
  if (std::filesystem::is_directory(CorpusPath("etdump"))) return true;
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string(ci) == "true") {
    ADD_FAILURE() << "CI needs the corpus at " << CorpusPath("");
  }
  return false;
}

std::string Slurp(const std::string& path) {
  const absl::StatusOr<std::string> content = ReadFile(path, kGiB);
  EXPECT_OK(content);
  return content.value_or("");
}

std::string NewFolder() {
  static std::list<TempFolder> folders;
  return folders.emplace_back(TempFolder::Create().value()).path();
}

::testing::AssertionResult Fails(const absl::Status& status,
                                 absl::StatusCode code,
                                 const std::string& text) {
  if (status.code() == code && absl::StrContains(status.message(), text)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "got " << status << ", expected " << code << " with: " << text;
}

}  // namespace fleetprof::testing
