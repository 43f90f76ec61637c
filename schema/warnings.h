#ifndef FLEETPROF_SCHEMA_WARNINGS_H_
#define FLEETPROF_SCHEMA_WARNINGS_H_

#include <string>
#include <vector>

namespace fleetprof {

// For a reader that may warn of every line or record. Keeps the first few, each
// once, and then says that there were more.
void AddWarning(std::string warning, std::vector<std::string>* warnings);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_WARNINGS_H_
