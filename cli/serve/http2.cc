// HTTP/2, by nghttp2.

#include <nghttp2/nghttp2.h>

#include <map>

#include "cli/serve/session.h"

namespace rankex::cli::serve {
namespace {

constexpr uint32_t kMostStreams = 128;

absl::string_view AsText(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

class Http2Session : public Session {
 public:
  explicit Http2Session(Intake& intake) : intake_(intake) {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    const int failure = nghttp2_session_server_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    if (failure != 0) throw std::bad_alloc();
    const nghttp2_settings_entry setting = {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMostStreams};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &setting, 1);
  }
  ~Http2Session() override { nghttp2_session_del(session_); }

  void Receive(absl::string_view bytes) override {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    if (nghttp2_session_mem_recv(session_, data, bytes.size()) < 0)
      nghttp2_session_terminate_session(session_, NGHTTP2_PROTOCOL_ERROR);
  }

  std::vector<std::shared_ptr<Exchange>> TakeRequests() override {
    return std::exchange(ready_, {});
  }

  void Respond(const Exchange& exchange, Response response) override {
    const auto stream = streams_.find(exchange.stream);
    if (stream == streams_.end()) return;  // The client has cancelled it.
    response.headers.insert(response.headers.begin(),
                            {{":status", absl::StrCat(response.status)},
                             {"content-type", response.type},
                             {"content-length", absl::StrCat(response.body.size())}});
    std::vector<nghttp2_nv> headers;
    for (auto& [name, value] : response.headers) {
      headers.push_back({reinterpret_cast<uint8_t*>(name.data()),
                         reinterpret_cast<uint8_t*>(value.data()), name.size(), value.size()});
    }
    if (exchange.request.method != "HEAD") stream->second.body = std::move(response.body);
    const nghttp2_data_provider body = {{.ptr = &stream->second}, GiveBody};
    nghttp2_submit_response(session_, exchange.stream, headers.data(), headers.size(), &body);
  }

  std::string TakeOutput() override {
    std::string output = Drain();
    // Not before, since some clients take GOAWAY for the failure of all that they still wait for.
    if (is_dismissed_ && is_idle() && !is_over()) {
      nghttp2_session_terminate_session(session_, NGHTTP2_NO_ERROR);
      output += Drain();
    }
    return output;
  }

  void Dismiss() override { is_dismissed_ = true; }

  bool wants_input() const override { return nghttp2_session_want_read(session_) != 0; }
  bool is_idle() const override { return streams_.empty(); }
  bool is_over() const override { return !wants_input(); }

 private:
  struct Stream {
    std::shared_ptr<Exchange> arriving;  // Null once it is handed on.
    size_t head_bytes = 0;
    std::string body;  // Of the response.
    size_t sent = 0;
  };

  static Http2Session& From(void* self) { return *static_cast<Http2Session*>(self); }

  static bool IsHead(const nghttp2_frame& frame) {
    return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
  }

  std::string Drain() {
    std::string output;
    const uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_, &bytes)) > 0;)
      output.append(bytes, bytes + size);
    return output;
  }

  Exchange* Arriving(int32_t id) {
    const auto stream = streams_.find(id);
    return stream == streams_.end() ? nullptr : stream->second.arriving.get();
  }

  void AddHeader(int32_t id, absl::string_view name, absl::string_view value) {
    Stream& stream = streams_[id];
    if (stream.arriving == nullptr) stream.arriving = std::make_shared<Exchange>(intake_, id);
    Request& request = stream.arriving->request;
    stream.head_bytes += name.size() + value.size();
    if (stream.head_bytes > kMostHeadBytes) {
      stream.arriving->refusal = HeadTooLarge();
    } else if (name == ":method") {
      request.method = std::string(value);
    } else if (name == ":path") {
      request.target = std::string(value);
    } else {
      request.headers.emplace_back(name == ":authority" ? "host" : name, value);
    }
  }

  static int OnHeader(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name,
                      size_t name_size, const uint8_t* value, size_t value_size, uint8_t,
                      void* self) {
    if (IsHead(*frame))
      From(self).AddHeader(frame->hd.stream_id, AsText(name, name_size), AsText(value, value_size));
    return 0;
  }

  static int OnData(nghttp2_session*, uint8_t, int32_t id, const uint8_t* bytes, size_t size,
                    void* self) {
    if (Exchange* exchange = From(self).Arriving(id)) exchange->AddToBody(AsText(bytes, size));
    return 0;
  }

  static int OnFrame(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    Exchange* exchange = From(self).Arriving(frame->hd.stream_id);
    if (exchange == nullptr) return 0;
    if (IsHead(*frame) && From(self).is_dismissed_) {
      From(self).streams_[frame->hd.stream_id].arriving = nullptr;
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                NGHTTP2_REFUSED_STREAM);
      return 0;
    }
    if (IsHead(*frame)) exchange->EndHead();
    const bool is_last = (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
                         (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (is_last || exchange->refusal)
      From(self).ready_.push_back(std::move(From(self).streams_[frame->hd.stream_id].arriving));
    return 0;
  }

  static int OnClose(nghttp2_session*, int32_t id, uint32_t, void* self) {
    From(self).streams_.erase(id);
    return 0;
  }

  static ssize_t GiveBody(nghttp2_session*, int32_t, uint8_t* room, size_t size, uint32_t* flags,
                          nghttp2_data_source* source, void*) {
    Stream& stream = *static_cast<Stream*>(source->ptr);
    const size_t given = stream.body.copy(reinterpret_cast<char*>(room), size, stream.sent);
    stream.sent += given;
    if (stream.sent == stream.body.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(given);
  }

  Intake& intake_;
  nghttp2_session* session_ = nullptr;
  std::map<int32_t, Stream> streams_;
  std::vector<std::shared_ptr<Exchange>> ready_;
  bool is_dismissed_ = false;
};

}  // namespace

std::unique_ptr<Session> MakeHttp2Session(Intake& intake) {
  return std::make_unique<Http2Session>(intake);
}

}  // namespace rankex::cli::serve
