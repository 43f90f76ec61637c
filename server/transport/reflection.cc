#include "server/transport/reflection.h"

#include <memory>
#include <set>
#include <vector>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/descriptor.pb.h"
#include "server/transport/health.pb.h"
#include "server/transport/reflection.pb.h"

namespace fleetprof {
namespace {

using google::protobuf::FileDescriptor;
using Question = grpc::reflection::v1alpha::ServerReflectionRequest;
using Reply = grpc::reflection::v1alpha::ServerReflectionResponse;

void AddWithImports(const FileDescriptor& first, Reply* reply) {
  std::set<const FileDescriptor*> seen;
  for (std::vector<const FileDescriptor*> due = {&first}; !due.empty();) {
    const FileDescriptor* const file = due.back();
    due.pop_back();
    if (!seen.insert(file).second) continue;
    google::protobuf::FileDescriptorProto description;
    file->CopyTo(&description);
    reply->mutable_file_descriptor_response()->add_file_descriptor_proto(
        description.SerializeAsString());
    for (int i = 0; i < file->dependency_count(); ++i) {
      due.push_back(file->dependency(i));
    }
  }
}

Reply ReplyTo(const Question& question, const std::set<std::string>& services) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  Reply reply;
  reply.set_valid_host(question.host());
  *reply.mutable_original_request() = question;
  if (question.has_list_services()) {
    for (const std::string& name : services) {
      reply.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (question.has_all_extension_numbers_of_type()) {
    reply.mutable_all_extension_numbers_response()->set_base_type_name(
        question.all_extension_numbers_of_type());
  } else if (const FileDescriptor* const file =
                 question.has_file_by_filename()
                     ? pool.FindFileByName(question.file_by_filename())
                     : pool.FindFileContainingSymbol(
                           question.file_containing_symbol())) {
    AddWithImports(*file, &reply);
  } else {
    auto& error = *reply.mutable_error_response();
    error.set_error_code(static_cast<int>(absl::StatusCode::kNotFound));
    error.set_error_message("there is no such file or symbol");
  }
  return reply;
}

}  // namespace

Router::Route ReflectionRoute(const Router& router) {
  const auto* const own = Question::descriptor()->file()->service(0);
  const auto* const health =
      grpc::health::v1::HealthCheckRequest::descriptor()->file()->service(0);
  std::set<std::string> services = {own->full_name(), health->full_name()};
  for (const auto& [name, route] : router.routes()) {
    services.insert(route.method->service()->full_name());
  }
  return {
      .method = own->method(0),
      .session = AnswerEach<Question>(
          [services](const Question& question, Call&, const Answer& answer) {
            answer(absl::OkStatus(), ReplyTo(question, services));
          })};
}

bool IsReflectionPath(const std::string& path) {
  return path ==
             "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo" ||
         path == "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
}

}  // namespace fleetprof
