#ifndef FLEETPROF_TESTS_FUZZ_SUPPORT_INPUT_H_
#define FLEETPROF_TESTS_FUZZ_SUPPORT_INPUT_H_

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "absl/strings/string_view.h"
#include "base/file.h"

namespace fleetprof::fuzz {

// Makes a broken promise a crash, which is all that libFuzzer notices.
inline void Require(bool holds, const char* promise) {
  if (holds) return;
  (void)std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// An input as a file in memory, for a reader that takes a path.
class InputFile {
 public:
  explicit InputFile(absl::string_view bytes)
      : file_(memfd_create("input", MFD_CLOEXEC)) {
    Require(WriteAll(file_.get(), bytes, "input").ok(), "the input is written");
  }

  std::string path() const {
    return "/proc/self/fd/" + std::to_string(file_.get());
  }

 private:
  Descriptor file_;
};

}  // namespace fleetprof::fuzz

#endif  // FLEETPROF_TESTS_FUZZ_SUPPORT_INPUT_H_
