#include "analysis/policy/policy.h"

#include "tests/analysis/judge/made_launches.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

TEST(PolicyTest, AFaultIsNamedWithItsFileAndLine) {
  for (const auto& [text, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"\nmetrcs = {}", "line 2: unknown key \"metrcs\""},
           {"[metrics]\nload = { margn = '2%' }", "line 2: unknown key"},
           {"[metrics]\n\nlatncy = {}", "line 3: no metric is called"},
           {"[metrics]\nLoad = {}", "line 2: no metric is called"},
           {"[metrics]\nload = '2%'", "line 2: load: expected a table"},
           {"metrics.load.margin = 2", "line 1: margin: expected a percentage"},
           {"metrics.load.margin = '5ms'", "line 1: margin: expected"},
           {"metrics.load.margin = '100%'", "line 1: margin: the margin must"},
           {"metrics.load.margin = 2%", "line 1: "},
           {"metrics.load.ignore = 'yes'", "line 1: ignore: expected true"},
           {"metrics.latency.budget = '5MB'", "line 1: budget: latency takes"},
           {"metrics.latency.budget = 5", "line 1: budget: latency takes"},
           {"metrics.latency.budget = 'inf'", "line 1: budget: it must be"},
           {"metrics.npu_cycles.budget = '5ms'", "line 1: budget: npu_cycles"},
           {"[case]\nwhere = ''", "line 1: case: write each entry"},
           {"\n[[case]]\nrequired = true", "line 2: this entry needs `where`"},
           {"[[case]]\nwhere = 'model=~\"(\"'", "line 2: where: "},
           {"[[case]]\nwhere = 'rack=3'", "line 2: where: a case has no label"},
           {"[[accept]]\nwhere = ''\nmetric = 'load'\nup_to = '900%'",
            "line 1: this entry needs `reason`"}}) {
    EXPECT_FAILS(PolicyOf(text), kInvalidArgument, "p.toml: " + message)
        << text;
  }
}

TEST(PolicyTest, AKeyOfManyPartsIsRefusedWhereverItStands) {
  std::string key = "a";
  for (int i = 0; i < 40'000; ++i) key += i % 2 == 0 ? ".a" : " . 'a,='";
  for (const std::string& text :
       {key + " = 1", "[" + key + "]", "x = [{ " + key + " = 1 }]",
        "x = { y = \"\"\"#\"\"\"\", " + key + " = 1 }",
        "x = { y = '\\', " + key + " = 1 }"}) {
    EXPECT_FAILS(PolicyOf(text), kInvalidArgument, "limit of 16 parts");
  }
  EXPECT_OK(PolicyOf("# " + key + "\n[[case]]\nwhere = 'model=" +
                     std::string(100, '.') + "'"));
}

TEST(PolicyTest, BudgetsAreReadInAnySpellingOfTheirUnit) {
  for (const auto& [metric, text, value] :
       std::vector<std::tuple<std::string, std::string, double>>{
           {"latency", "'12.5ms'", 12.5e6},
           {"latency", "'800 µs'", 8e5},
           {"load", "'1.5 S'", 1.5e9},
           {"latency", "'2000 cycles'", 2000},
           {"npu_cycles", "200_000", 2e5},
           {"my_size", "'1.5GB'", 1.5e9}}) {
    ASSERT_OK_AND_ASSIGN(const Policy policy,
                         PolicyOf("metrics." + metric + ".budget = " + text));
    EXPECT_EQ(policy.RuleFor({CaseKey(), "", ""}, metric).budget->value, value);
  }
}

TEST(PolicyTest, ARequestsMarginWinsAndNeverTightensAGuard) {
  ASSERT_OK_AND_ASSIGN(Policy policy,
                       PolicyOf("metrics.latency.margin = '9%'"));
  const auto margin = [&](absl::string_view metric) {
    return policy.RuleFor({CaseKey(), "", ""}, metric).margin;
  };
  policy.margin = 0.01;
  EXPECT_EQ(margin("latency"), 0.01);
  EXPECT_EQ(margin("npu_cycles"), 0.01);
  EXPECT_EQ(margin("latency_p90"), 0.1);
  policy.margin = 0.6;
  EXPECT_EQ(margin("load"), 0.6);
}

TEST(PolicyTest, SevenDigitsNameACommit) {
  EXPECT_TRUE(NamesBuild("3F2A9c1", "3f2a9c1d00"));
  EXPECT_FALSE(NamesBuild("3f2a9c", "3f2a9c1d00"));
  EXPECT_FALSE(NamesBuild("2026010", "20260101"));
  EXPECT_FALSE(NamesBuild("deadbee", "deadbeef-rc1"));
}

}  // namespace
}  // namespace fleetprof::testing
