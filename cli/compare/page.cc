#include "cli/compare/page.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr size_t kLineWidth = 100;
constexpr size_t kLongestCell = 80;

std::string Wrapped(const std::string& text) {
  std::string lines;
  size_t line_start = 0;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (!lines.empty()) {
      const bool full = lines.size() - line_start + word.size() >= kLineWidth;
      lines += full ? '\n' : ' ';
      if (full) line_start = lines.size();
    }
    absl::StrAppend(&lines, word);
  }
  return lines + "\n";
}

}  // namespace

void Page::AddLead(const std::string& text) {
  AddBlock(markdown_ ? absl::StrCat("**", EscapeMarkdown(text), "**\n")
                     : Printable(text) + "\n");
}

void Page::AddHeading(const std::string& text) {
  AddBlock(markdown_ ? absl::StrCat("#### ", EscapeMarkdown(text), "\n")
                     : absl::StrCat("== ", Printable(text), " ==\n"));
}

void Page::AddParagraph(const std::string& text) {
  AddBlock(markdown_ ? EscapeMarkdown(text) + "\n" : Wrapped(Printable(text)));
}

void Page::AddTable(const std::vector<std::string>& headings,
                    const std::vector<Row>& rows) {
  std::vector<size_t> used;
  std::vector<std::string> used_headings;
  for (size_t i = 0; i < headings.size(); ++i) {
    if (std::any_of(rows.begin(), rows.end(),
                    [i](const Row& row) { return !row[i].shown.empty(); })) {
      used.push_back(i);
      used_headings.push_back(headings[i]);
    }
  }
  if (used.empty()) return;
  Table table(std::move(used_headings));
  for (const Row& row : rows) {
    Row cells;
    for (const size_t i : used) {
      cells.emplace_back(row[i]).shown = Shorten(row[i].shown, kLongestCell);
    }
    table.AddRow(std::move(cells));
  }
  AddBlock(markdown_ ? table.ToMarkdown() : table.ToText());
}

void Page::AddLink(const std::string& text, const std::string& url) {
  AddBlock(markdown_
               ? absl::StrCat("[", EscapeMarkdown(text), "](<", Printable(url),
                              ">)\n")
               : absl::StrCat(Printable(text), ": ", Printable(url), "\n"));
}

void Page::AddWarnings(const std::vector<std::string>& warnings) {
  if (!markdown_ || warnings.empty()) return;
  std::string list;
  for (const std::string& warning : warnings) {
    absl::StrAppend(&list, "- Warning: ", EscapeMarkdown(warning), "\n");
  }
  AddBlock(list);
}

void Page::AddBlock(const std::string& block) {
  absl::StrAppend(&text_, text_.empty() ? "" : "\n", block);
}

}  // namespace fleetprof
