#include "schema/program/fixed_inputs.h"

#include <vector>

#include "gtest/gtest.h"
#include "schema/program/program_generated.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

TEST(FixedInputsTest, NumbersAreFoundByTheirPositionAmongTheInputs) {
  flatbuffers::FlatBufferBuilder out;
  const std::vector values = {
      pte::CreateEValue(out, pte::Value::Double,
                        pte::CreateDouble(out, 0.5).Union()),
      pte::CreateEValue(out, pte::Value::Tensor,
                        pte::CreateTensor(out).Union()),
      pte::CreateEValue(out, pte::Value::Int, pte::CreateInt(out, -7).Union()),
      pte::CreateEValue(out, pte::Value::Bool,
                        pte::CreateBool(out, true).Union())};
  const std::vector inputs = {1, 3, 2, 0};
  const std::vector plans = {
      pte::CreatePlanDirect(out, "forward", &values, &inputs)};
  pte::FinishProgramBuffer(out, pte::CreateProgramDirect(out, &plans));
  const absl::string_view program(
      reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize());

  ASSERT_OK_AND_ASSIGN(const FixedInputs found,
                       ReadFixedInputs(program, "forward"));
  EXPECT_EQ(found, (FixedInputs{{1, true}, {2, int64_t{-7}}, {3, 0.5}}));
  EXPECT_FALSE(ReadFixedInputs(program, "other").ok());
}

}  // namespace
}  // namespace fleetprof::testing
