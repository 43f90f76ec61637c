#include "schema/program/fixed_inputs.h"

#include "base/status.h"
#include "schema/program/flat.h"
#include "schema/program/program_generated.h"

namespace fleetprof {

absl::StatusOr<FixedInputs> ReadFixedInputs(absl::string_view program,
                                            absl::string_view method) {
  const auto* root = flat::VerifiedRoot<pte::Program>(program);
  if (root == nullptr) return Invalid("the program is damaged or cut short");
  for (uint32_t p = 0; p < flat::Size(root->plans()); ++p) {
    const pte::Plan& plan = *root->plans()->Get(p);
    if (flat::Name(plan.name()) != method) continue;
    FixedInputs inputs;
    for (uint32_t i = 0; i < flat::Size(plan.inputs()); ++i) {
      const pte::EValue* input = flat::At(plan.values(), plan.inputs()->Get(i));
      if (input == nullptr) return Invalid("an input is not in the program");
      if (const auto* held = input->value_as_Int()) inputs[i] = held->value();
      if (const auto* held = input->value_as_Bool()) inputs[i] = held->value();
      if (const auto* held = input->value_as_Double())
        inputs[i] = held->value();
    }
    return inputs;
  }
  return Invalid("the program has no method ", method);
}

}  // namespace fleetprof
