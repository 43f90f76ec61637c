#include "cli/doctor/checks.h"

#include "base/text.h"

namespace fleetprof::doctor {

void Check::Pass(absl::string_view detail) const {
  Add(v1::Finding::STATE_OK, detail, "");
}

void Check::Skip(absl::string_view why) const {
  Add(v1::Finding::STATE_SKIPPED, why, "");
}

void Check::Warn(absl::string_view detail, absl::string_view remedy) const {
  Add(v1::Finding::STATE_WARNING, detail, remedy);
}

void Check::Fail(absl::string_view detail, absl::string_view remedy) const {
  Add(v1::Finding::STATE_FAILED, detail, remedy);
}

void Check::Add(v1::Finding::State state, absl::string_view detail,
                absl::string_view remedy) const {
  v1::Finding& finding = *checkup_.add_findings();
  finding.set_check(name_);
  finding.set_state(state);
  finding.set_detail(ToValidUtf8(detail));
  finding.set_remedy(ToValidUtf8(remedy));
}

}  // namespace fleetprof::doctor
