#ifndef FLEETPROF_BASE_HASH_H_
#define FLEETPROF_BASE_HASH_H_

#include <memory>
#include <string>

#include "absl/strings/string_view.h"

struct evp_md_ctx_st;

namespace fleetprof {

// SHA-256 of data that comes in pieces.
class Sha256 {
 public:
  Sha256();
  void Add(absl::string_view data);
  // 64 lower-case hexadecimal digits. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Sha256Hex(absl::string_view data);
bool IsSha256Hex(absl::string_view text);

// 128 random bits as 32 hexadecimal digits.
std::string RandomId();

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_HASH_H_
