#include "schema/program/bundle.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "schema/program/bundle_generated.h"
#include "schema/program/flat.h"

namespace fleetprof {
namespace {

absl::string_view ViewOf(const flatbuffers::Vector<uint8_t>* bytes) {
  if (bytes == nullptr) return {};
  return {reinterpret_cast<const char*>(bytes->data()), bytes->size()};
}

absl::StatusOr<TensorOrScalar> ReadBundledValue(const bpte::Value& value) {
  if (const auto* held = value.content_as_Int()) return held->value();
  if (const auto* held = value.content_as_Bool()) return held->value();
  if (const auto* held = value.content_as_Double()) return held->value();
  const bpte::Tensor* tensor = value.content_as_Tensor();
  if (tensor == nullptr) return Invalid("a value is of an unknown kind");
  // One dimension too many is enough for Tensor to refuse it.
  std::vector<int64_t> sizes(
      std::min<size_t>(flat::Size(tensor->sizes()), kMaxTensorRank + 1));
  for (size_t d = 0; d < sizes.size(); ++d) sizes[d] = tensor->sizes()->Get(d);
  const auto* order = tensor->dim_order();
  absl::StatusOr<Tensor> view = Tensor::WithDimOrder(
      static_cast<ScalarType>(tensor->scalar_type()), std::move(sizes),
      ViewOf(tensor->data()),
      {order == nullptr ? nullptr : order->data(), flat::Size(order)});
  if (!view.ok()) return Invalid(view.status().message());
  return *std::move(view);
}

absl::Status ReadBundledValues(
    const flatbuffers::Vector<flatbuffers::Offset<bpte::Value>>* values,
    std::vector<TensorOrScalar>* out) {
  for (uint32_t i = 0; i < flat::Size(values); ++i) {
    ASSIGN_OR_RETURN(TensorOrScalar value, ReadBundledValue(*values->Get(i)));
    out->push_back(std::move(value));
  }
  return absl::OkStatus();
}

absl::StatusOr<TestSuite> ReadSuite(const bpte::Suite& source) {
  TestSuite suite = {.method = flat::Name(source.method())};
  for (uint32_t i = 0; i < flat::Size(source.cases()); ++i) {
    const bpte::Case& from = *source.cases()->Get(i);
    TestCase& to = suite.cases.emplace_back();
    absl::Status status = ReadBundledValues(from.inputs(), &to.inputs);
    status.Update(
        ReadBundledValues(from.expected_outputs(), &to.expected_outputs));
    RETURN_IF_ERROR(
        About(absl::StrCat("test case ", i, " of ", suite.method), status));
  }
  return suite;
}

}  // namespace

absl::StatusOr<const TestSuite*> Bundle::FindSuite(
    absl::string_view method) const {
  std::vector<absl::string_view> methods;
  for (const TestSuite& suite : suites) {
    if (suite.method == method) return &suite;
    methods.emplace_back(suite.method);
  }
  return Invalid("the bundle has no test cases for the method \"", method,
                 "\"; it has them for ",
                 methods.empty() ? "none" : absl::StrJoin(methods, ", "));
}

absl::StatusOr<const TestCase*> Bundle::FindCase(absl::string_view method,
                                                 int64_t test_case) const {
  ASSIGN_OR_RETURN(const TestSuite* suite, FindSuite(method));
  if (test_case < 0 || std::cmp_greater_equal(test_case, suite->cases.size())) {
    return Invalid("the bundle has no test case ", test_case, ": ", method,
                   " has ", Counted(suite->cases.size(), "test case"),
                   ", numbered from 0");
  }
  return &suite->cases[test_case];
}

bool IsBundle(absl::string_view data) {
  const absl::string_view id = flat::Identifier(data);
  return absl::StartsWith(id, "BP") && absl::ascii_isdigit(id[2]) &&
         absl::ascii_isdigit(id[3]);
}

absl::StatusOr<Bundle> ReadBundle(absl::string_view data) {
  if (!IsBundle(data)) return Invalid("not an ExecuTorch bundled program");
  const absl::string_view version = flat::Identifier(data);
  if (version < "BP06" || version > "BP08") {
    return Invalid("a bundle of version ", version,
                   "; only BP06 to BP08 can be read");
  }
  const auto* root = flat::VerifiedRoot<bpte::Bundle>(data);
  if (root == nullptr) return Invalid("the bundle is damaged or cut short");
  Bundle bundle = {.program = ViewOf(root->program())};
  for (uint32_t i = 0; i < flat::Size(root->suites()); ++i) {
    ASSIGN_OR_RETURN(bundle.suites.emplace_back(),
                     ReadSuite(*root->suites()->Get(i)));
  }
  return bundle;
}

}  // namespace fleetprof
