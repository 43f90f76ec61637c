#ifndef FLEETPROF_SCHEMA_PROGRAM_BUNDLE_H_
#define FLEETPROF_SCHEMA_PROGRAM_BUNDLE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/tensor/tensor.h"

namespace fleetprof {

struct TestCase {
  std::vector<TensorOrScalar> inputs;
  std::vector<TensorOrScalar> expected_outputs;  // May be empty.
};

struct TestSuite {
  std::string method;
  std::vector<TestCase> cases;
};

// An ExecuTorch BundledProgram (.bpte): a program and test cases for its
// methods. It points into the bytes that it was read from.
struct Bundle {
  // INVALID_ARGUMENT, saying what the bundle does have, if there is no such
  // method or case.
  absl::StatusOr<const TestSuite*> FindSuite(absl::string_view method) const;
  absl::StatusOr<const TestCase*> FindCase(absl::string_view method,
                                           int64_t test_case) const;

  absl::string_view program;  // The whole .pte.
  std::vector<TestSuite> suites;
};

// Whether `data` starts as a bundle does, of any version.
bool IsBundle(absl::string_view data);

// Verifies and reads a bundle of any released version (BP06 to BP08).
absl::StatusOr<Bundle> ReadBundle(absl::string_view data);

// A bundle of `program` that has the expected outputs of the one in `data`, and
// none of its inputs. It is enough to check a run's outputs.
absl::StatusOr<std::string> WriteBundleExtract(absl::string_view data,
                                               absl::string_view program);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_PROGRAM_BUNDLE_H_
