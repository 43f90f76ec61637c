#ifndef FLEETPROF_AGENT_INCLUDE_FLEETPROF_TURNS_H_
#define FLEETPROF_AGENT_INCLUDE_FLEETPROF_TURNS_H_

// Lets `fleetprof experiment --take-turns` alternate a program's inferences
// with those of another build. It needs no library.
//
//   Load();
//   WarmUp();
//   for (fleetprof::Turns turns(100); turns.Next();) model.Forward();
//   WriteResults();

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace fleetprof {

class Turns {
 public:
  // Outside an experiment, Next allows that many inferences.
  explicit Turns(int64_t inferences) : left_(taking_ ? 0 : inferences) {}

  // Whether the program was asked to take turns.
  static bool Asked() {
    const char* const value = std::getenv("FLEETPROF_TURNS");
    return value != nullptr && std::string_view(value) == "1";
  }

  // Whether to make another inference. Between turns it writes a line to
  // standard output and waits for one on standard input.
  bool Next() {
    if (left_ <= 0 && taking_) {
      std::fputs("FLEETPROF_TURN\n", stdout);
      std::fflush(stdout);
      char line[32];  // NOLINT(modernize-avoid-c-arrays)
      const bool read = std::fgets(line, sizeof line, stdin) != nullptr;
      left_ = read ? std::strtoll(line, nullptr, 10) : 0;
      taking_ = left_ > 0;
    }
    return left_-- > 0;
  }

 private:
  bool taking_ = Asked();
  int64_t left_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_INCLUDE_FLEETPROF_TURNS_H_
