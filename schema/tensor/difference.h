#ifndef FLEETPROF_SCHEMA_TENSOR_DIFFERENCE_H_
#define FLEETPROF_SCHEMA_TENSOR_DIFFERENCE_H_

#include <string>

#include "fleetprof/v1/verify.pb.h"
#include "schema/tensor/tensor.h"

namespace fleetprof {

// The defaults are those of ExecuTorch's example_runner.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-5;
};

// Compares element by element, by the rules at v1::Difference. Strides may
// differ. A complex tensor counts as a real one with a last dimension of 2.
v1::Difference CompareValues(const TensorOrScalar& expected,
                             const TensorOrScalar& actual,
                             const Tolerance& tolerance = {});

// What is wrong, for a difference that does not match: "1 of 4 elements
// differs: element 1, which is -0.17 where 0.33 is expected".
std::string DescribeMismatch(const v1::Difference& difference);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_TENSOR_DIFFERENCE_H_
