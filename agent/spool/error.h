#ifndef FLEETPROF_AGENT_SPOOL_ERROR_H_
#define FLEETPROF_AGENT_SPOOL_ERROR_H_

#include <string>
#include <system_error>

namespace fleetprof::spool {

// A failure or, if false, a success. The spool is linked into apps that have
// only the standard library, so it cannot use absl::Status.
struct [[nodiscard]] Error {
  // An errno value. The spool itself gives ENOSPC when it is full, EFBIG for a
  // run that can never fit, EBADMSG for damage and ENOTSUP for a newer format.
  int code = 0;
  std::string message;  // Names the file and the cause.

  explicit operator bool() const { return code != 0; }
};

inline Error SystemError(int code, const std::string& path) {
  return {code, path + ": " + std::generic_category().message(code)};
}

}  // namespace fleetprof::spool

#endif  // FLEETPROF_AGENT_SPOOL_ERROR_H_
