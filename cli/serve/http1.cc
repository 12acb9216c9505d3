// HTTP/1.1, by Beast's parser. No other file sees Beast, which is slow to compile.

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "cli/serve/session.h"

namespace rankex::cli::serve {
namespace {

namespace http = boost::beast::http;

class Http1Session : public Session {
 public:
  explicit Http1Session(Intake& intake) : intake_(intake) {}

  void Receive(absl::string_view bytes) override { input_.append(bytes.data(), bytes.size()); }

  // One at a time, so that pipelined requests are answered in their order.
  std::vector<std::shared_ptr<Exchange>> TakeRequests() override {
    if (!wants_input()) return {};
    if (arriving_ == nullptr) {
      input_.erase(0, input_.find_first_not_of("\r\n"));
      if (input_.empty()) return {};
      arriving_ = std::make_shared<Exchange>(intake_);
      parser_.emplace();
      parser_->header_limit(kMostHeadBytes);
      parser_->body_limit(UINT64_MAX);  // The exchange has the limit.
    }
    Parse();
    if (!arriving_->refusal && !parser_->is_done()) return {};
    is_answering_ = true;
    return {std::move(arriving_)};
  }

  void Respond(const Exchange& exchange, Response response) override {
    is_answering_ = false;
    is_over_ = is_dismissed_ || !parser_->is_done() || !parser_->keep_alive();
    const std::string reason(http::obsolete_reason(http::int_to_status(response.status)));
    absl::StrAppend(&output_, "HTTP/1.1 ", response.status, " ", reason,
                    "\r\ncontent-type: ", response.type,
                    "\r\ncontent-length: ", response.body.size(),
                    "\r\nconnection: ", is_over_ ? "close" : "keep-alive", "\r\n");
    for (const auto& [name, value] : response.headers)
      absl::StrAppend(&output_, name, ": ", value, "\r\n");
    output_ += "\r\n";
    if (exchange.request.method != "HEAD") output_ += response.body;
  }

  std::string TakeOutput() override { return std::exchange(output_, {}); }
  void Dismiss() override { is_dismissed_ = true; }

  bool wants_input() const override { return !is_answering_ && !is_over_; }
  bool is_idle() const override { return arriving_ == nullptr && !is_answering_; }
  bool is_over() const override { return is_over_; }

 private:
  void Parse() {
    size_t used = 0;
    boost::beast::error_code error;
    while (!error && used < input_.size() && !arriving_->refusal && !parser_->is_done()) {
      const bool had_head = parser_->is_header_done();
      used += parser_->put(boost::asio::buffer(input_) + used, error);
      if (!error && !had_head && parser_->is_header_done()) TakeHead();
      arriving_->AddToBody(parser_->get().body());
      parser_->get().body().clear();
    }
    input_.erase(0, used);
    if (error == http::error::need_more ? input_.size() > kMostHeadBytes
                                        : error == http::error::header_limit) {
      arriving_->refusal = HeadTooLarge();
    } else if (error && error != http::error::need_more) {
      arriving_->refusal = Refusal(400, "this is not HTTP: ", error.message());
    }
  }

  void TakeHead() {
    const auto& head = parser_->get();
    Request& request = arriving_->request;
    request.method = std::string(head.method_string());
    request.target = std::string(head.target());
    for (const auto& field : head) {
      request.headers.emplace_back(absl::AsciiStrToLower(std::string(field.name_string())),
                                   std::string(field.value()));
    }
    if (head.count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
      arriving_->refusal = Refusal(400, "the only Transfer-Encoding is chunked");
      is_dismissed_ = true;  // There is no telling where its body ends.
    }
    arriving_->EndHead();
    if (!arriving_->refusal && absl::EqualsIgnoreCase(request.Header("expect"), "100-continue"))
      output_ += "HTTP/1.1 100 Continue\r\n\r\n";
  }

  Intake& intake_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::shared_ptr<Exchange> arriving_;
  std::string input_;
  std::string output_;
  bool is_answering_ = false;
  bool is_dismissed_ = false;
  bool is_over_ = false;
};

}  // namespace

std::unique_ptr<Session> MakeHttp1Session(Intake& intake) {
  return std::make_unique<Http1Session>(intake);
}

}  // namespace rankex::cli::serve
