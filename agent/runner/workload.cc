#include "agent/runner/workload.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/program/program.h"

namespace fleetprof::runner {
namespace {

constexpr size_t kMaxInputBytes = 4 * kGiB;

// The little-endian bits of 1; of a complex type, its real part's.
uint64_t BitsOfOne(ScalarType type) {
  switch (type) {
    case ScalarType::kHalf:
    case ScalarType::kComplexHalf:
      return 0x3c00;
    case ScalarType::kBfloat16:
      return 0x3f80;
    case ScalarType::kFloat:
    case ScalarType::kComplexFloat:
      return 0x3f80'0000;
    case ScalarType::kDouble:
    case ScalarType::kComplexDouble:
      return 0x3ff0'0000'0000'0000;
    case ScalarType::kFloat8E5M2:
      return 0x3c;
    case ScalarType::kFloat8E4M3Fn:
      return 0x38;
    case ScalarType::kFloat8E5M2Fnuz:
    case ScalarType::kFloat8E4M3Fnuz:
      return 0x40;
    default:
      return 1;
  }
}

absl::StatusOr<Tensor> OnesTensor(const TensorSpec& spec, std::string* bytes) {
  const size_t element = ElementSize(spec.type);
  size_t total = element;
  for (const int64_t size : spec.sizes) {
    if (__builtin_mul_overflow(total, size, &total) || total > kMaxInputBytes) {
      return Invalid(DescribeTensor(spec.type, spec.sizes),
                     " is over the limit of ", FormatBytes(kMaxInputBytes));
    }
  }
  bytes->resize(total);
  const uint64_t one = BitsOfOne(spec.type);
  for (size_t at = 0; at < total; at += element) {
    std::memcpy(&(*bytes)[at], &one, std::min(element, sizeof(one)));
  }
  return Tensor::WithDimOrder(spec.type, spec.sizes, *bytes, spec.dim_order);
}

absl::StatusOr<MethodPlan> PlanMethod(const Bundle& bundle,
                                      const std::string& method,
                                      std::optional<int64_t> test_case) {
  MethodPlan plan = {.method = method};
  if (test_case) {
    ASSIGN_OR_RETURN(const TestCase* test, bundle.FindCase(method, *test_case));
    plan.cases.push_back({static_cast<int32_t>(*test_case), test});
  } else if (const auto suite = bundle.FindSuite(method); suite.ok()) {
    for (const TestCase& test : (*suite)->cases) {
      plan.cases.push_back({static_cast<int32_t>(plan.cases.size()), &test});
    }
  }
  return plan;
}

}  // namespace

absl::StatusOr<ProgramFile> ProgramFile::Read(const std::string& path) {
  ProgramFile file;
  ASSIGN_OR_RETURN(file.bytes, Bytes::Map(path));
  const absl::string_view data = file.bytes.view();
  if (IsBundle(data)) {
    ASSIGN_OR_RETURN(file.bundle, About(path, ReadBundle(data)));
  } else if (IsProgram(data)) {
    file.bundle.program = data;
  } else {
    return Invalid(path,
                   ": not an ExecuTorch program (.pte) or bundle (.bpte)");
  }
  return file;
}

absl::StatusOr<std::vector<MethodPlan>> Plan(
    const Bundle& bundle, const std::vector<std::string>& program_methods,
    const std::string& method, std::optional<int64_t> test_case) {
  if (program_methods.empty()) return Invalid("the program has no methods");
  if (test_case && bundle.suites.empty()) {
    return Invalid("it has no test cases; --testset_idx needs a .bpte");
  }
  std::vector<std::string> methods;
  for (const TestSuite& suite : bundle.suites) {
    // Methods have different numbers of cases; an index picks those with it.
    if (std::cmp_less(test_case.value_or(0), suite.cases.size())) {
      methods.push_back(suite.method);
    }
  }
  if (!method.empty()) methods = {method};
  if (methods.empty()) methods = {program_methods.front()};

  std::vector<MethodPlan> plans;
  for (const std::string& name : methods) {
    if (std::count(program_methods.begin(), program_methods.end(), name) == 0) {
      return Invalid("the program has no method \"", name, "\"; it has ",
                     absl::StrJoin(program_methods, ", "));
    }
    ASSIGN_OR_RETURN(plans.emplace_back(), PlanMethod(bundle, name, test_case));
  }
  return plans;
}

absl::StatusOr<std::vector<TensorOrScalar>> MakeOnes(
    const std::vector<InputSpec>& specs, std::deque<std::string>* storage) {
  const auto make =
      [storage]<typename T>(const T& spec) -> absl::StatusOr<TensorOrScalar> {
    if constexpr (std::is_same_v<T, TensorSpec>) {
      ASSIGN_OR_RETURN(Tensor ones, OnesTensor(spec, &storage->emplace_back()));
      return TensorOrScalar(std::move(ones));
    } else {
      return TensorOrScalar(spec);
    }
  };
  std::vector<TensorOrScalar> inputs;
  for (const InputSpec& spec : specs) {
    ASSIGN_OR_RETURN(
        TensorOrScalar input,
        About(absl::StrCat("input ", inputs.size()), std::visit(make, spec)));
    inputs.push_back(std::move(input));
  }
  return inputs;
}

absl::StatusOr<std::string> PackInOrder(const Tensor& tensor,
                                        absl::Span<const uint8_t> dim_order) {
  const size_t element = ElementSize(tensor.type());
  std::string packed(tensor.element_count() * element, '\0');
  ASSIGN_OR_RETURN(
      const Tensor target,
      Tensor::WithDimOrder(tensor.type(), tensor.sizes(), packed, dim_order));
  if (target.strides() == tensor.strides()) {
    tensor.data().copy(packed.data(), packed.size());
    return packed;
  }
  for (uint64_t i = 0; i < tensor.element_count(); ++i) {
    std::memcpy(packed.data() + (target.ElementBytes(i) - packed.data()),
                tensor.ElementBytes(i), element);
  }
  return packed;
}

std::string BackendLabel(const std::vector<std::string>& backends) {
  std::set<std::string> names;
  for (const std::string& backend : backends) {
    names.insert(absl::AsciiStrToLower(absl::StripSuffix(backend, "Backend")));
  }
  return names.empty() ? "portable" : absl::StrJoin(names, "+");
}

}  // namespace fleetprof::runner
