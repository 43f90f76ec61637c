#ifndef FLEETPROF_CLI_COMPARE_PAGE_H_
#define FLEETPROF_CLI_COMPARE_PAGE_H_

#include <string>
#include <vector>

#include "base/table.h"

namespace fleetprof {

// An answer for a person, as terminal text or as Markdown. Whatever it is given
// stays text.
class Page {
 public:
  using Row = std::vector<Cell>;

  explicit Page(bool markdown) : markdown_(markdown) {}

  // What matters most, on one line however long.
  void AddLead(const std::string& text);
  void AddHeading(const std::string& text);
  void AddParagraph(const std::string& text);
  // Leaves out the columns that are empty in every row.
  void AddTable(const std::vector<std::string>& headings,
                const std::vector<Row>& rows);
  // `url` must have no space or bracket.
  void AddLink(const std::string& text, const std::string& url);
  // Only Markdown shows them.
  void AddWarnings(const std::vector<std::string>& warnings);

  const std::string& text() const { return text_; }

 private:
  void AddBlock(const std::string& block);

  bool markdown_;
  std::string text_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_PAGE_H_
