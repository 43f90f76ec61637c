#include "storage/postgres/connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/address.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof::postgres {
namespace {

constexpr int kBinary = 1;
// PostgreSQL's numbers for its types.
constexpr Oid kBigint = 20;
constexpr Oid kBytea = 17;
constexpr Oid kBigintArray = 1016;
constexpr Oid kByteaArray = 1001;

// Every statement has an index to go by. A plan that is kept must not depend on
// how small the tables were when it was made. The last line overrules a setting
// that would acknowledge a commit before it is on disk, and leaves any other.
constexpr char kSettings[] = R"sql(
  SET search_path = fleetprof;
  SET plan_cache_mode = force_generic_plan;
  SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
  SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;
  SET max_parallel_workers_per_gather = 0;
  SELECT set_config('synchronous_commit', 'on', false)
  WHERE current_setting('synchronous_commit') = 'off'
)sql";

void AppendBigEndian(uint64_t value, int bytes, std::string* out) {
  while (bytes-- > 0) out->push_back(static_cast<char>(value >> (8 * bytes)));
}

absl::string_view BytesOf(const sql::Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? *text : std::get<sql::Blob>(value).data;
}

// One column of a batch in the binary form of an array.
std::string EncodeArray(const sql::Batch& batch, size_t column, Oid element) {
  std::string array;
  // Dimensions, flags, the element's type, the length and the first index.
  for (const size_t field :
       std::array<size_t, 5>{1, 0, element, batch.size(), 1}) {
    AppendBigEndian(field, 4, &array);
  }
  for (size_t i = column; i < batch.values().size(); i += batch.width()) {
    if (const auto* number = std::get_if<int64_t>(&batch.values()[i])) {
      AppendBigEndian(sizeof(int64_t), 4, &array);
      AppendBigEndian(*number, sizeof(int64_t), &array);
    } else {
      const absl::string_view bytes = BytesOf(batch.values()[i]);
      AppendBigEndian(bytes.size(), 4, &array);
      array.append(bytes.data(), bytes.size());
    }
  }
  return array;
}

// Makes a statement for one row of a batch into one that takes its columns.
std::string ForArrays(absl::string_view sql) {
  const size_t values = sql.find("VALUES (?1");
  if (values == absl::string_view::npos) {
    return absl::StrReplaceAll(sql, {{"IN (?1)", "= ANY (?1)"}});
  }
  return absl::StrCat(sql.substr(0, values), "SELECT * FROM unnest",
                      sql.substr(sql.find('(', values)));
}

std::string Describe(absl::string_view message) {
  const std::vector<absl::string_view> words =
      absl::StrSplit(message, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
  return "PostgreSQL: " + ToValidUtf8(absl::StrJoin(words, " "));
}

absl::Status Failure(const PGresult* result) {
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const absl::string_view code = state != nullptr ? state : "";
  const bool damaged = code == "XX001" || code == "XX002";
  return {
      damaged ? absl::StatusCode::kDataLoss : absl::StatusCode::kUnavailable,
      Describe(message != nullptr ? message : PQresultErrorMessage(result))};
}

bool IsUrl(const std::string& text) {
  return absl::StartsWith(text, "postgres://") ||
         absl::StartsWith(text, "postgresql://");
}

// A URL's options, by libpq's names.
using Options = absl::flat_hash_map<std::string, std::string>;

// libpq quotes a URL that it cannot parse, and takes the end of a password with
// a bare '@' or '/' for a host or a database, which it then names in messages.
absl::StatusOr<Options> ParseUrl(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  Options options;
  for (const auto* option = parsed.get();
       option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) options[option->keyword] = option->val;
  }
  if (IsUrl(url) && parsed != nullptr &&
      !absl::StrContains(options["host"] + options["port"] + options["dbname"],
                         '@')) {
    return options;
  }
  return Invalid(
      "the store's URL must look like postgres://USER:PASSWORD@HOST:PORT/"
      "DATABASE?OPTION=VALUE; write '@', '/' and '%' in a password as %40, %2F "
      "and %25, or give it as PGPASSWORD");
}

bool IsOnThisMachine(const std::string& host) {
  return host[0] == '/' || IsLoopback(host);
}

// Left to itself, libpq goes on in the clear if a server offers no TLS.
bool MustInsistOnTls(Options options) {
  const auto setting = [&](const char* key, const char* variable) {
    const char* value = std::getenv(variable);
    return options[key].empty() && value != nullptr ? value : options[key];
  };
  if (!setting("sslmode", "PGSSLMODE").empty() ||
      !setting("service", "PGSERVICE").empty()) {
    return false;
  }
  const std::vector<std::string> hosts = absl::StrSplit(
      setting("host", "PGHOST") + "," + setting("hostaddr", "PGHOSTADDR"), ',',
      absl::SkipEmpty());
  return !std::all_of(hosts.begin(), hosts.end(), IsOnThisMachine);
}

}  // namespace

struct Connection::Parameters {
  void Add(Oid type, absl::string_view bytes) {
    types.push_back(type);
    values.push_back(bytes.empty() ? "" : bytes.data());
    lengths.push_back(static_cast<int>(bytes.size()));
  }
  void Keep(Oid type, std::string bytes) {
    Add(type, kept.emplace_back(std::move(bytes)));
  }

  bool arrays = false;
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::deque<std::string> kept;
};

class Connection::Cursor : public sql::Cursor {
 public:
  explicit Cursor(Result result) : result_(std::move(result)) {}

  bool Next(absl::Status*) override {
    return ++row_ < PQntuples(result_.get());
  }

  int64_t Integer(int column) const override {
    uint64_t value = 0;
    for (const char byte : Text(column)) {
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return static_cast<int64_t>(value);
  }

  absl::string_view Text(int column) const override {
    return {PQgetvalue(result_.get(), row_, column),
            static_cast<size_t>(PQgetlength(result_.get(), row_, column))};
  }

 private:
  const Result result_;
  int row_ = -1;
};

Connection::Connection(pg_conn* handle, std::string begin,
                       absl::Duration patience)
    : handle_(handle, PQfinish),
      begin_(std::move(begin)),
      patience_(patience) {}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const std::string& url, std::string begin, absl::Duration patience) {
  ASSIGN_OR_RETURN(const Options options, ParseUrl(url));
  const bool insist = MustInsistOnTls(options);
  // The URL comes last, and so overrules the others. Empty values are ignored.
  const std::array<const char*, 6> keys = {"connect_timeout",
                                           "target_session_attrs",
                                           "fallback_application_name",
                                           "sslmode",
                                           "dbname",
                                           nullptr};
  const std::array<const char*, 6> values = {
      "5",         "read-write", "fleetprof", insist ? "require" : "",
      url.c_str(), nullptr};
  PGconn* const handle =
      PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
  std::unique_ptr<Connection> connection(
      new Connection(handle, std::move(begin), patience));
  if (PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, 1) != 0) {
    const absl::string_view why = PQerrorMessage(handle);
    return connection->Lost(absl::StrCat(
        why,
        insist && absl::StrContains(why, "SSL")
            ? "(on a network that you trust, add ?sslmode=disable to the URL)"
            : ""));
  }
  PQsetNoticeProcessor(handle, [](void*, const char*) {}, nullptr);
  RETURN_IF_ERROR(connection->Script(kSettings));
  return connection;
}

absl::Status Connection::Lost(absl::string_view why) {
  lost_.Update(absl::UnavailableError(Describe(why)));
  return lost_;
}

absl::Status Connection::AwaitInput() {
  PGconn* const handle = handle_.get();
  while (true) {
    const int unsent = PQflush(handle);
    if (unsent < 0) return Lost(PQerrorMessage(handle));
    if (unsent == 0 && PQisBusy(handle) == 0) return absl::OkStatus();
    pollfd socket = {.fd = PQsocket(handle), .events = POLLIN};
    if (unsent > 0) socket.events |= POLLOUT;
    if (poll(&socket, 1,
             static_cast<int>(absl::ToInt64Milliseconds(patience_))) == 0) {
      return Lost("no answer in " + absl::FormatDuration(patience_));
    }
    if (PQconsumeInput(handle) == 0) return Lost(PQerrorMessage(handle));
  }
}

absl::StatusOr<Connection::Result> Connection::Await(int sent) {
  if (sent == 0) return Lost(PQerrorMessage(handle_.get()));
  Result last(nullptr, PQclear);
  absl::Status status;
  while (true) {
    if (const absl::Status read = AwaitInput(); !read.ok()) {
      return status.ok() ? read : status;
    }
    Result next(PQgetResult(handle_.get()), PQclear);
    if (next == nullptr) break;
    const ExecStatusType outcome = PQresultStatus(next.get());
    if (outcome != PGRES_COMMAND_OK && outcome != PGRES_TUPLES_OK) {
      status.Update(Failure(next.get()));
    }
    last = std::move(next);
  }
  RETURN_IF_ERROR(status);
  return last;
}

absl::Status Connection::Script(const std::string& sql) {
  RETURN_IF_ERROR(lost_);
  return Await(PQsendQuery(handle_.get(), sql.c_str())).status();
}

absl::Status Connection::Commit() {
  // A transaction that has failed answers COMMIT by rolling back, with no
  // error.
  if (lost_.ok() && PQtransactionStatus(handle_.get()) != PQTRANS_INTRANS) {
    return Lost("the transaction was aborted");
  }
  return Script("COMMIT");
}

bool Connection::RollBack() {
  const PGTransactionStatusType state = PQtransactionStatus(handle_.get());
  if (state == PQTRANS_INTRANS) return Script("ROLLBACK").ok();
  // After an error a new connection may do better: this one's server may have
  // stepped down. Closing it rolls back.
  return state == PQTRANS_IDLE && lost_.ok();
}

sql::Rows Connection::Start(const char* sql,
                            absl::Span<const sql::Value> values) {
  Parameters parameters;
  for (const sql::Value& value : values) {
    if (const auto* number = std::get_if<int64_t>(&value)) {
      std::string bytes;
      AppendBigEndian(*number, sizeof(int64_t), &bytes);
      parameters.Keep(kBigint, std::move(bytes));
    } else {
      parameters.Add(kBytea, BytesOf(value));
    }
  }
  return Run(sql, parameters);
}

sql::Rows Connection::StartAll(const char* sql, const sql::Batch& batch) {
  Parameters parameters = {.arrays = true};
  for (size_t column = 0; column < batch.width(); ++column) {
    const bool numbers =
        std::holds_alternative<int64_t>(batch.values()[column]);
    parameters.Keep(numbers ? kBigintArray : kByteaArray,
                    EncodeArray(batch, column, numbers ? kBigint : kBytea));
  }
  return Run(sql, parameters);
}

sql::Rows Connection::Run(const char* sql, const Parameters& parameters) {
  if (!lost_.ok()) return sql::Rows(lost_);
  const auto count = static_cast<int>(parameters.types.size());
  if (!statements_.contains(sql)) {
    const std::string name = absl::StrCat("s", statements_.size());
    const std::string text = absl::StrReplaceAll(
        parameters.arrays ? ForArrays(sql) : sql, {{"?", "$"}});
    const auto prepared =
        Await(PQsendPrepare(handle_.get(), name.c_str(), text.c_str(), count,
                            parameters.types.data()));
    if (!prepared.ok()) return sql::Rows(prepared.status());
    statements_[sql] = name;
  }
  const std::vector<int> formats(count, kBinary);
  absl::StatusOr<Result> result = Await(PQsendQueryPrepared(
      handle_.get(), statements_[sql].c_str(), count, parameters.values.data(),
      parameters.lengths.data(), formats.data(), kBinary));
  if (!result.ok()) return sql::Rows(result.status());
  return sql::Rows(std::make_unique<Cursor>(*std::move(result)));
}

}  // namespace fleetprof::postgres
