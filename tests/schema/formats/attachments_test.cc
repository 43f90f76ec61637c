#include <string>

#include "base/file.h"
#include "schema/artifacts/load.h"
#include "schema/program/program.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

TEST(AttachmentsTest, ProgramsThatDifferOnlyInTheirWeightsAreTwo) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  const std::string program = WriteProgramExtract({{{.name = "forward"}}});
  const std::string one = folder.path() + "/one.pte";
  const std::string other = folder.path() + "/other.pte";
  ASSERT_OK(WriteFile(one, program + "weights"));
  ASSERT_OK(WriteFile(other, program + "other weights"));
  ASSERT_OK_AND_ASSIGN(const auto twice, LoadAttachments({one, one}));
  EXPECT_EQ(twice.size(), 1);
  EXPECT_FAILS(LoadAttachments({one, other}), kInvalidArgument,
               "different programs");
}

}  // namespace
}  // namespace fleetprof
