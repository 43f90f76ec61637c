#ifndef FLEETPROF_SCHEMA_CHROME_NESTING_H_
#define FLEETPROF_SCHEMA_CHROME_NESTING_H_

#include <cstdint>
#include <vector>

#include "schema/chrome/dialect.h"
#include "schema/chrome/recording.h"

// Finds, by containment in time, the inference and the parent of each slice.
namespace fleetprof::chrome {

// Both are -1 where there is none.
struct Place {
  int32_t block = -1;   // In Nesting::totals.
  int32_t parent = -1;  // A slice in the same block.
};

struct Nesting {
  std::vector<int32_t> totals;  // The slice of each load and inference.
  std::vector<Place> places;    // One for each slice.
  // Operators of one inference ran on several threads at the same time.
  bool concurrent = false;
  uint64_t partial_overlaps = 0;
};

// Puts the slices in order of time, parents first. The result counts in that
// order.
Nesting NestSlices(const Dialect& dialect, Recording* recording);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_NESTING_H_
