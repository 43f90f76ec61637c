#include "cli/compare/junit.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "analysis/judge/judge.h"
#include "analysis/judge/wording.h"
#include "base/text.h"
#include "cli/compare/comparison_page.h"

namespace fleetprof {
namespace {

std::string Escaped(const std::string& text) {
  // XML has no way to write the last two.
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\"", "&quot;"},
                                               {"\xEF\xBF\xBE", "?"},
                                               {"\xEF\xBF\xBF", "?"}});
}

struct Suite {
  void Add(const std::string& name, v1::Verdict verdict, bool blocks,
           const std::string& message) {
    const bool worse = IsWorse(verdict);
    absl::StrAppend(&body, "    <testcase classname=\"fleetprof\" name=\"",
                    Escaped(name), "\">\n      ");
    if (blocks) {
      absl::StrAppend(&body, worse ? "<failure" : "<error", " type=\"",
                      VerdictName(verdict), "\" message=\"", Escaped(message),
                      "\"/>");
      ++(worse ? failures : errors);
    } else {
      absl::StrAppend(&body, "<system-out>", Escaped(message), "</system-out>");
    }
    body += "\n    </testcase>\n";
    ++tests;
  }

  std::string body;
  int tests = 0;
  int failures = 0;
  int errors = 0;
};

}  // namespace

std::string ToJunit(const v1::CompareResponse& answer) {
  Suite suite;
  suite.Add("the build", answer.verdict(), !Passes(answer.verdict()),
            answer.summary());
  for (const v1::CellComparison& cell : answer.cells()) {
    const std::string marks = MarksOf(cell, true);
    suite.Add(
        NameOfCase(KeyOf(cell)) + (marks.empty() ? "" : " (" + marks + ")"),
        cell.verdict(), Blocks(cell), cell.finding());
  }
  return absl::StrCat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"fleetprof\" tests=\"",
      suite.tests, "\" failures=\"", suite.failures, "\" errors=\"",
      suite.errors, "\">\n", suite.body, "  </testsuite>\n</testsuites>\n");
}

}  // namespace fleetprof
