#ifndef FLEETPROF_SCHEMA_LOG_SETUPS_H_
#define FLEETPROF_SCHEMA_LOG_SETUPS_H_

#include <array>
#include <string>

#include "schema/log/log.h"

namespace fleetprof {

// What a tool says that one launch ran. What it does not say is empty.
struct Setup {
  std::string model;
  std::string backend;
  std::string settings;
};

// Keeps a log's unlike launches apart. What all have in common is a label, and
// what differs is the name of each one's test.
class Setups {
 public:
  void Add(const Setup& setup);

  // These are for after the last Add.
  void SetLabels(Log* log) const;
  std::string MethodOf(const Setup& setup) const;

 private:
  struct Field {
    std::string Setup::* member;
    const char* label;
    std::string first;
    bool differs = false;
  };

  std::array<Field, 3> fields_ = {{{&Setup::model, "model"},
                                   {&Setup::backend, "backend"},
                                   {&Setup::settings, nullptr}}};
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LOG_SETUPS_H_
