#include "storage/sql/tables.h"

#include <array>

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "storage/sql/counts.h"

namespace fleetprof::sql {
namespace {

// docs/reference/storage.md says what each table holds.
constexpr char kVersion1[] = R"sql(
  CREATE TABLE state (
    id {int} PRIMARY KEY,
    newest {int} NOT NULL,
    revision {int} NOT NULL,
    edits {int} NOT NULL,
    token_changes {int} NOT NULL,
    row_bytes {int} NOT NULL,
    blob_bytes {int} NOT NULL,
    swept_us {int} NOT NULL
  );
  INSERT INTO state VALUES (1, 0, 1, 0, 0, 0, 0, 0);
  CREATE TABLE runs (
    sequence {int} PRIMARY KEY,
    id {text} NOT NULL UNIQUE,
    received_us {int} NOT NULL,
    layout {int} NOT NULL,         -- In shared_parts.
    skeleton {int} NOT NULL,       -- In shared_parts, or 0.
    bytes {int} NOT NULL,          -- Its share of state.row_bytes.
    labels {bytes} NOT NULL,       -- 32-bit ids in label_values.
    program {text} NOT NULL,
    content_sha256 {bytes} NOT NULL,
    summary {bytes} NOT NULL       -- A Run.
  );
  CREATE INDEX runs_by_time ON runs (received_us) {with_sequence};
  CREATE INDEX runs_by_program ON runs (program) WHERE program != '';
  CREATE TABLE durations (sequence {int} PRIMARY KEY, data {bytes} NOT NULL);
  CREATE TABLE originals (
    sequence {int} PRIMARY KEY,
    blob {text} NOT NULL,          -- Empty if the data is here.
    data {bytes} NOT NULL
  );
  CREATE TABLE shared_parts (
    id {serial},
    sha256 {text} NOT NULL UNIQUE,
    blob {text} NOT NULL,          -- Empty if the data is here.
    data {bytes} NOT NULL          -- Compressed with zstd.
  );
  CREATE TABLE part_uses (part {int} PRIMARY KEY, runs {int} NOT NULL);
  CREATE TABLE label_values (
    id {serial},
    name {text} NOT NULL,
    value {text} NOT NULL,
    runs {int} NOT NULL DEFAULT 0,
    UNIQUE (name, value)
  );
  CREATE TABLE run_labels (
    label {int} NOT NULL,
    sequence {int} NOT NULL,
    PRIMARY KEY (label, sequence)
  ) {by_key};
  CREATE TABLE artifacts (
    sha256 {text} PRIMARY KEY,
    blob {text} NOT NULL,
    keep_until_us {int} NOT NULL   -- Even if nothing uses it.
  ) {by_key};
  CREATE INDEX artifacts_by_time ON artifacts (keep_until_us);
  CREATE TABLE run_artifacts (
    sequence {int} NOT NULL,
    sha256 {text} NOT NULL,
    PRIMARY KEY (sequence, sha256)
  ) {by_key};
  CREATE INDEX run_artifacts_by_hash ON run_artifacts (sha256);
  CREATE TABLE program_artifacts (
    program {text} NOT NULL,
    kind {int} NOT NULL,
    sha256 {text} NOT NULL,
    keep_until_us {int} NOT NULL,
    artifact {bytes} NOT NULL,     -- A Artifact.
    PRIMARY KEY (program, kind)
  ) {by_key};
  CREATE INDEX program_artifacts_by_hash ON program_artifacts (sha256);
  CREATE TABLE blobs (name {text} PRIMARY KEY) {by_key};
  CREATE TABLE released_blobs (name {text} PRIMARY KEY) {by_key};
  CREATE TABLE devices (
    device {text} PRIMARY KEY,
    device_type {text} NOT NULL,
    last_seen_us {int} NOT NULL,
    heartbeat {bytes} NOT NULL     -- A HeartbeatRequest, or empty.
  ) {by_key};
  CREATE TABLE tokens (
    sha256 {text} PRIMARY KEY,     -- Of the secret.
    valid_name {text} NOT NULL,    -- Empty once it is revoked.
    change {int} NOT NULL UNIQUE,
    token {bytes} NOT NULL         -- A Token.
  ) {by_key};
  CREATE INDEX tokens_by_name ON tokens (valid_name);
  CREATE TABLE edits (
    number {int} PRIMARY KEY,
    first_run {int} NOT NULL,      -- Both are 0 for an edit of a program.
    last_run {int} NOT NULL,
    program {text} NOT NULL
  );
  CREATE TABLE write_probe (data {bytes} NOT NULL);
  INSERT INTO write_probe VALUES ('');
)sql";

// Samples are in the rows of their runs, so that listing them takes no join.
// Neither engine rewrites a row to add a column with a default.
constexpr char kVersion2[] = R"sql(
  ALTER TABLE runs ADD samples_version {int} NOT NULL DEFAULT 0;
  ALTER TABLE runs ADD samples {bytes} NOT NULL DEFAULT '';
  CREATE INDEX runs_by_samples ON runs (samples_version, sequence);
  -- A device is retired while this equals its last_seen_us.
  ALTER TABLE devices ADD retired_us {int} NOT NULL DEFAULT -1;
  CREATE TABLE builds (
    branch {text} NOT NULL,
    name {text} NOT NULL,
    built_us {int} NOT NULL,       -- The largest number if no run said.
    received_us {int} NOT NULL,
    commit_hash {text} NOT NULL,   -- Empty unless it was recorded.
    touches {int} NOT NULL DEFAULT 0,
    PRIMARY KEY (branch, name)
  ) {by_key};
  DROP TABLE edits;
  CREATE TABLE cohorts (
    build {text} NOT NULL,
    branch {text} NOT NULL,
    model {text} NOT NULL,
    device_type {text} NOT NULL,
    backend {text} NOT NULL,
    runs {int} NOT NULL,
    failed {int} NOT NULL,
    first_run {int} NOT NULL,
    last_run {int} NOT NULL,
    earliest_us {int} NOT NULL,
    latest_us {int} NOT NULL,
    edit {int} NOT NULL,           -- state.edits when one was changed or deleted.
    PRIMARY KEY (build, branch, model, device_type, backend)
  ) {by_key};
  CREATE INDEX cohorts_by_last_run ON cohorts (last_run);
  CREATE TABLE strands (
    branch {text} NOT NULL,
    model {text} NOT NULL,
    device_type {text} NOT NULL,
    backend {text} NOT NULL,
    runs {int} NOT NULL,
    failed {int} NOT NULL,
    last_run {int} NOT NULL,
    latest_us {int} NOT NULL,
    edit {int} NOT NULL,
    parts {int} NOT NULL,          -- Its rows in cohorts.
    PRIMARY KEY (branch, model, device_type, backend)
  ) {by_key};
  CREATE INDEX strands_by_model ON strands (model);
  CREATE TABLE device_runs (
    device {text} NOT NULL,
    device_type {text} NOT NULL,
    runs {int} NOT NULL,
    failed {int} NOT NULL,
    PRIMARY KEY (device, device_type)
  ) {by_key};
  CREATE TABLE summaries (
    kind {int} NOT NULL,
    branch {text} NOT NULL,
    build {text} NOT NULL,
    model {text} NOT NULL,
    device_type {text} NOT NULL,
    data {bytes} NOT NULL,
    PRIMARY KEY (kind, branch, build, model, device_type)
  );
  CREATE TABLE commits (
    id {serial},
    hash {text} NOT NULL UNIQUE,
    data {bytes} NOT NULL          -- A Commit.
  );
  CREATE TABLE regressions (
    id {int} PRIMARY KEY,
    data {bytes} NOT NULL          -- A Regression.
  );
  CREATE TABLE revisions (
    id {int} PRIMARY KEY,
    builds {int} NOT NULL,
    regressions {int} NOT NULL
  );
  INSERT INTO revisions VALUES (1, 0, 0);
  CREATE TABLE policy (
    id {int} PRIMARY KEY,
    content {bytes} NOT NULL,
    set_us {int} NOT NULL,
    revision {int} NOT NULL
  );
  INSERT INTO policy VALUES (1, '', 0, 0);
)sql";

absl::Status CountRuns(Connection& connection) {
  ASSIGN_OR_RETURN(State state, State::Read(connection));
  RETURN_IF_ERROR(Recount(connection, state).status());
  return state.Write(connection);
}

constexpr std::array<Step, 2> kSteps = {{{kVersion1}, {kVersion2, CountRuns}}};

}  // namespace

absl::Span<const Step> MigrationSteps() { return kSteps; }

absl::Status CheckVersion(absl::string_view database, int64_t version,
                          absl::Span<const Step> steps) {
  if (static_cast<size_t>(version) <= steps.size()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      database, " has format version ", version,
      ", and this release knows up to ", steps.size(), "; upgrade fleetprof"));
}

absl::Status TakeStep(Connection& connection, const Dialect& dialect,
                      const Step& step) {
  RETURN_IF_ERROR(connection.Script(absl::StrReplaceAll(
      step.sql, {{"{int}", dialect.integer},
                 {"{text}", dialect.text},
                 {"{bytes}", dialect.bytes},
                 {"{serial}", dialect.serial},
                 {"{by_key}", dialect.by_key},
                 {"{with_sequence}", dialect.with_sequence}})));
  return step.fill != nullptr ? step.fill(connection) : absl::OkStatus();
}

}  // namespace fleetprof::sql
