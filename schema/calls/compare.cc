#include "schema/calls/compare.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace fleetprof::calls {
namespace {

bool HasNoContents(const Value& value) {
  return value.kind == Value::Kind::kSlot || value.kind == Value::Kind::kBuffer;
}

// Signless and signed integers are one type.
bool HaveOneType(const Value& a, const Value& b) {
  return a.kind == b.kind && a.shape == b.shape &&
         a.items.size() == b.items.size() && a.type.scalar == b.type.scalar &&
         (a.type.scalar || a.type.name == b.type.name);
}

void AddCheck(const std::string& name, v1::Difference difference,
              Comparison* out) {
  if (!difference.matches() && out->mismatch.empty()) {
    out->mismatch = absl::StrCat(name, ": ", DescribeMismatch(difference));
  }
  v1::ValueCheck& check = out->checks.emplace_back();
  check.set_name(name);
  *check.mutable_difference() = std::move(difference);
}

v1::Difference OfTypes(const std::string& expected, const std::string& actual) {
  v1::Difference difference;
  difference.set_expected_type(expected);
  difference.set_actual_type(actual);
  return difference;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth of a value is bounded.
void CompareOne(const std::string& name, const Value& expected,
                const Value& actual, const Tolerance& tolerance,
                Comparison* out) {
  if (HasNoContents(expected) || HasNoContents(actual)) {
    out->skipped = true;
    return;
  }
  if (!HaveOneType(expected, actual)) {
    AddCheck(name, OfTypes(expected.Describe(), actual.Describe()), out);
    return;
  }
  for (size_t i = 0; i < expected.items.size(); ++i) {
    CompareOne(absl::StrCat(name, ".", i), expected.items[i], actual.items[i],
               tolerance, out);
  }
  if (expected.kind == Value::Kind::kNull ||
      expected.kind == Value::Kind::kList) {
    return;
  }
  const absl::StatusOr<Tensor> wanted = expected.AsTensor();
  const absl::StatusOr<Tensor> got = actual.AsTensor();
  AddCheck(name,
           wanted.ok() && got.ok()
               ? CompareValues(*wanted, *got, tolerance)
               : OfTypes(expected.Describe(), "a value without its bytes"),
           out);
}

}  // namespace

Comparison CompareLists(const std::string& prefix,
                        const std::vector<Value>& expected,
                        const std::vector<Value>& actual,
                        const Tolerance& tolerance) {
  Comparison out;
  if (expected.size() != actual.size()) {
    AddCheck(prefix + "s",
             OfTypes(absl::StrCat("list of ", expected.size()),
                     absl::StrCat("list of ", actual.size())),
             &out);
    return out;
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    CompareOne(absl::StrCat(prefix, i), expected[i], actual[i], tolerance,
               &out);
  }
  return out;
}

}  // namespace fleetprof::calls
