#include "storage/s3/bucket.h"

#include <curl/curl.h>

#include <pugixml.hpp>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/address.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof::s3 {
namespace {

constexpr char kMarker[] = "store";
constexpr int kTries = 3;
constexpr absl::Duration kFirstPause = absl::Milliseconds(50);
// NOLINTBEGIN(google-runtime-int): libcurl takes these as long.
constexpr long kConnectSeconds = 5;
// A transfer is given up when it has been this slow for this long.
constexpr long kStalledBytesPerSecond = 1024;
constexpr long kStalledSeconds = 15;
using HttpStatus = long;
// NOLINTEND(google-runtime-int)

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using Headers = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

struct Request {
  const char* method = "GET";
  std::string target;  // After the bucket's URL. A query is sorted and escaped.
  absl::string_view body;
};

struct Response {
  CURLcode transfer = CURLE_OK;
  HttpStatus status = 0;
  std::string body;
};

size_t Receive(const char* data, size_t, size_t size, void* context) {
  auto& body = *static_cast<std::string*>(context);
  if (body.size() + size > kMaxObjectBytes) return 0;
  body.append(data, size);
  return size;
}

// Only the code, since the rest of an error may quote keys and signatures.
std::string ErrorCode(const std::string& body) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  return Shorten(document.child("Error").child_value("Code"), 64);
}

std::string Explain(HttpStatus status, const std::string& code) {
  if (code == "NoSuchBucket") return "the bucket does not exist; create it";
  std::string text =
      absl::StrCat("HTTP ", status, code.empty() ? "" : " ", code);
  if (status == 301 || code == "AuthorizationHeaderMalformed") {
    return text + "; check AWS_REGION";
  }
  if (status != 401 && status != 403) return text;
  return text +
         "; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they "
         "may list, read, write and delete there";
}

class Bucket : public ObjectStore {
 public:
  Bucket(Location location, const std::string& store_id)
      : location_(std::move(location)),
        prefix_(location_.prefix + store_id + "/") {}

  absl::Status Put(const std::string& key, absl::string_view data) override {
    return AsUnavailable(Send({"PUT", prefix_ + key, data}).status());
  }

  absl::StatusOr<std::string> Get(const std::string& key) override {
    return Send({"GET", prefix_ + key});
  }

  absl::Status Delete(const std::string& key) override {
    const absl::Status status = Send({"DELETE", prefix_ + key}).status();
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }

  // Any page may be short or empty. Only the store knows which is the last.
  absl::Status List(const KeyVisitor& visit) override {
    for (std::string query = FirstPage();;) {
      ASSIGN_OR_RETURN(const pugi::xml_document page, ReadPage(query));
      const pugi::xml_node list = page.document_element();
      std::string last;
      for (const pugi::xml_node entry : list.children("Contents")) {
        last = entry.child_value("Key");
        if (!absl::StartsWith(last, prefix_)) continue;
        RETURN_IF_ERROR(visit(last.substr(prefix_.size())));
      }
      if (!list.child("IsTruncated").text().as_bool()) return absl::OkStatus();
      const std::string token = list.child_value("NextContinuationToken");
      const std::string next =
          token.empty()
              ? FirstPage() + "&start-after=" + Escape(last)
              : "continuation-token=" + Escape(token) + "&" + FirstPage();
      if (std::exchange(query, next) == next ||
          (token.empty() && last.empty())) {
        return absl::UnavailableError(
            location_.name + ": a listing is cut short, with no way to go on");
      }
    }
  }

  std::string FirstPage() const {
    return "list-type=2&prefix=" + Escape(prefix_);
  }

  absl::StatusOr<pugi::xml_document> ReadPage(const std::string& query) {
    const absl::StatusOr<std::string> text = Send({"GET", "?" + query});
    RETURN_IF_ERROR(AsUnavailable(text.status()));
    pugi::xml_document page;
    if (!page.load_buffer(text->data(), text->size()) ||
        page.child("ListBucketResult").empty()) {
      return absl::UnavailableError(location_.name +
                                    ": the answer is not an S3 store's");
    }
    return page;
  }

  absl::Status Probe() override {
    const absl::Status status = Get(kMarker).status();
    if (!absl::IsNotFound(status)) return status;
    return absl::FailedPreconditionError(absl::StrCat(
        location_.name, " does not hold this database's blobs: it has no ",
        prefix_, kMarker));
  }

 private:
  static std::string Escape(const std::string& text) {
    const std::unique_ptr<char, decltype(&curl_free)> escaped(
        curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
        curl_free);
    return escaped.get();
  }

  absl::StatusOr<std::string> Send(const Request& request) {
    Response response = Try(request);
    // A busy store refuses a request now and then. A slow one gets no more.
    for (int tries = 1;
         tries < kTries && response.transfer != CURLE_OPERATION_TIMEDOUT &&
         (response.transfer != CURLE_OK || response.status >= 500);
         ++tries) {
      absl::SleepFor(tries * kFirstPause);
      response = Try(request);
    }
    if (response.transfer != CURLE_OK) {
      return absl::UnavailableError(location_.name + ": " +
                                    curl_easy_strerror(response.transfer));
    }
    if (response.status / 100 == 2) return std::move(response.body);
    const std::string code = ErrorCode(response.body);
    if (code == "NoSuchKey") {
      return absl::NotFoundError(location_.name + " has no " + request.target);
    }
    return absl::UnavailableError(location_.name + ": " +
                                  Explain(response.status, code));
  }

  Response Try(const Request& request) {
    Handle handle = Borrow();
    Headers headers(nullptr, curl_slist_free_all);
    const auto add = [&headers](const std::string& line) {
      headers.reset(curl_slist_append(headers.release(), line.c_str()));
    };
    const auto set = [&handle](CURLoption option, auto value) {
      curl_easy_setopt(handle.get(), option, value);
    };
    // The store checks the body against this.
    add("x-amz-content-sha256: " + Sha256Hex(request.body));
    if (!location_.session_token.empty()) {
      add("x-amz-security-token: " + location_.session_token);
    }
    if (absl::string_view(request.method) == "PUT") {
      add("Content-Type: application/octet-stream");
      set(CURLOPT_POSTFIELDSIZE_LARGE,
          static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    }
    Response response;
    set(CURLOPT_URL, (location_.bucket_url + request.target).c_str());
    set(CURLOPT_CUSTOMREQUEST, request.method);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_AWS_SIGV4, ("aws:amz:" + location_.region + ":s3").c_str());
    set(CURLOPT_USERNAME, location_.key_id.c_str());
    set(CURLOPT_PASSWORD, location_.secret.c_str());
    if (!location_.ca_bundle.empty()) {
      set(CURLOPT_CAINFO, location_.ca_bundle.c_str());
    }
    if (IsLoopback(HostOf(location_.bucket_url))) set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, kStalledBytesPerSecond);
    set(CURLOPT_LOW_SPEED_TIME, kStalledSeconds);
    set(CURLOPT_WRITEFUNCTION, Receive);
    set(CURLOPT_WRITEDATA, &response.body);
    response.transfer = curl_easy_perform(handle.get());
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
    curl_easy_reset(handle.get());  // It keeps its connection.
    const absl::MutexLock lock(&mu_);
    idle_.push_back(std::move(handle));
    return response;
  }

  Handle Borrow() ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }

  const Location location_;
  const std::string prefix_;
  absl::Mutex mu_;
  std::vector<Handle> idle_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<ObjectStore>> OpenBucket(
    Location location, const std::string& store_id, bool claim) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  auto bucket = std::make_unique<Bucket>(std::move(location), store_id);
  // A list comes first, since some stores create a bucket that is written to.
  RETURN_IF_ERROR(bucket->ReadPage(bucket->FirstPage()).status());
  if (!claim) RETURN_IF_ERROR(bucket->Probe());
  // Writing it again shows that the keys allow it.
  RETURN_IF_ERROR(bucket->Put(
      kMarker, "The objects beside this one belong to a fleetprof store.\n"));
  return bucket;
}

}  // namespace fleetprof::s3
