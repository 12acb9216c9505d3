#include "cli/serve/listener.h"

// Calls that take an error_code then do not return it too.
#define BOOST_ASIO_NO_DEPRECATED

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <csignal>
#include <deque>
#include <list>
#include <thread>

#include "base/status.h"
#include "cli/serve/session.h"

namespace rankex::cli::serve {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using std::chrono::milliseconds;

// For a client to start a request, to finish it, or to take its answer. Load balancers keep idle
// connections for a minute, and should be the ones to close them.
constexpr std::chrono::seconds kPatience(75);
// A socket that is closed with bytes unread destroys the answer on its way, so those are read
// first.
constexpr milliseconds kLinger(1000);
constexpr milliseconds kTick(100);
constexpr size_t kMostConnections = 4096;

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using OnRequest = std::function<void(std::shared_ptr<Connection>, std::shared_ptr<Exchange>)>;

  Connection(tcp::socket socket, Intake& intake, OnRequest on_request)
      : socket_(std::move(socket)), intake_(intake), on_request_(std::move(on_request)) {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
  }

  // Does whatever can be done now. Nothing more is read while the client does not take its answers.
  void Advance() try {
    if (!is_open() || !output_.empty()) return;
    if (session_ != nullptr && !is_lingering_) {
      for (auto& exchange : session_->TakeRequests()) {
        ++owed_;
        on_request_(shared_from_this(), std::move(exchange));
      }
      output_ = session_->TakeOutput();
      if (!output_.empty()) return Write();
      if (session_->is_over()) Linger();
    }
    if (!is_reading_ && (session_ == nullptr || is_lingering_ || session_->wants_input())) Read();
  } catch (const std::exception&) {
    Close();  // Beast throws on a trailer that is too long.
  }

  void Respond(const Exchange& exchange, Response response) {
    --owed_;
    waiting_since_ = Clock::now();
    session_->Respond(exchange, std::move(response));
    Advance();
  }

  void Dismiss() {
    dismissed_ = Clock::now();
    if (session_ != nullptr) session_->Dismiss();
    Advance();
  }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
  }

  bool is_open() const { return socket_.is_open(); }
  // Since when it is the client's turn; never while it is the server's.
  Clock::time_point waiting_since() const {
    return owed_ > 0 ? Clock::time_point::max() : waiting_since_;
  }

  bool IsSpent(Clock::time_point now) const {
    if (now - kPatience > waiting_since()) return true;
    if (is_lingering_) return now > heard_ + kLinger;
    // The tick is for a request that is on its way already.
    const bool is_idle = output_.empty() && (session_ == nullptr || session_->is_idle());
    return dismissed_ && is_idle && now > *dismissed_ + kTick;
  }

 private:
  void Read() {
    is_reading_ = true;
    socket_.async_read_some(asio::buffer(input_),
                            [self = shared_from_this()](error_code error, size_t size) {
                              self->is_reading_ = false;
                              if (error) return self->Close();
                              self->Receive({self->input_.data(), size});
                              self->Advance();
                            });
  }

  void Receive(absl::string_view bytes) {
    heard_ = Clock::now();
    if (is_lingering_) return;
    if (session_ == nullptr) {
      session_ = (bytes.substr(0, 3) == "PRI" ? MakeHttp2Session : MakeHttp1Session)(intake_);
      if (dismissed_) session_->Dismiss();
    }
    if (session_->is_idle()) waiting_since_ = heard_;
    session_->Receive(bytes);
  }

  void Write() {
    asio::async_write(socket_, asio::buffer(output_),
                      [self = shared_from_this()](error_code error, size_t) {
                        self->output_ = std::string();
                        error ? self->Close() : self->Advance();
                      });
  }

  void Linger() {
    is_lingering_ = true;
    heard_ = Clock::now();
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
  }

  tcp::socket socket_;
  Intake& intake_;
  OnRequest on_request_;
  std::unique_ptr<Session> session_;
  std::array<char, 1 << 14> input_;
  std::string output_;  // Being written.
  size_t owed_ = 0;     // Responses.
  bool is_reading_ = false;
  bool is_lingering_ = false;
  Clock::time_point waiting_since_ = Clock::now();
  Clock::time_point heard_;
  std::optional<Clock::time_point> dismissed_;
};

// All but the answering of requests runs in the strand of the acceptor, and so needs no locks.
class Server {
 public:
  Server(asio::io_context& io, tcp::acceptor& acceptor, const Settings& settings, Router& router)
      : io_(io),
        acceptor_(acceptor),
        router_(router),
        timeout_(std::llround(settings.timeout * 1e9)),
        max_queue_(settings.max_queue),
        readers_{static_cast<size_t>(settings.workers)} {
    intake_.screen = [&router](const Request& head) { router.Screen(head); };
    intake_.most_body_bytes = settings.max_body_bytes;
    // Some descriptors are left for the files of a reload.
    rlimit files = {};
    getrlimit(RLIMIT_NOFILE, &files);
    most_connections_ = std::clamp<size_t>(files.rlim_cur, 128, kMostConnections + 64) - 64;
    signals_.async_wait([this](error_code, int) { Stop(); });
  }

  void Run() {
    Accept();
    Sweep();
    // With this one, there is always a thread that is free for I/O.
    std::vector<std::jthread> threads(readers_.count + writer_.count);
    for (std::jthread& thread : threads) thread = std::jthread([this] { io_.run(); });
    io_.run();
  }

 private:
  // A request that is owed its response, by a worker or else by the timer.
  struct Debt {
    std::shared_ptr<Connection> connection;  // Null once it is paid.
    std::shared_ptr<Exchange> exchange;
    asio::steady_timer timer;
  };

  // So many threads may work on one kind of request at once.
  struct Workers {
    size_t count;
    size_t busy = 0;
    std::deque<std::shared_ptr<Debt>> queue;
  };

  void Accept() {
    is_accepting_ = true;
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      is_accepting_ = false;
      if (error) return;  // The next sweep tries again.
      Add(std::move(socket));
      if (!stopped_) Accept();
    });
  }

  void Add(tcp::socket socket) {
    if (connections_.size() >= most_connections_) Forget();
    if (connections_.size() >= most_connections_) {
      const auto idlest = std::ranges::min(connections_, {}, &Connection::waiting_since);
      if (idlest->waiting_since() == Clock::time_point::max()) return;
      idlest->Close();
    }
    const auto& connection = connections_.emplace_back(std::make_shared<Connection>(
        std::move(socket), intake_, std::bind_front(&Server::Start, this)));
    stopped_ ? connection->Dismiss() : connection->Advance();
  }

  void Forget() {
    std::erase_if(connections_, [](const auto& connection) { return !connection->is_open(); });
  }

  void Start(std::shared_ptr<Connection> connection, const std::shared_ptr<Exchange>& exchange) {
    Request& request = exchange->request;
    request.arrival = Clock::now();
    request.deadline = request.arrival + timeout_;
    auto debt = std::make_shared<Debt>(
        Debt{std::move(connection), exchange, asio::steady_timer(strand_, request.deadline)});
    if (exchange->refusal) return PayLater(debt, router_.Refuse(request, *exchange->refusal));
    const Lane lane = router_.LaneOf(request);
    if (lane == Lane::kAtOnce) return PayLater(debt, router_.Answer(request));
    Workers& workers = lane == Lane::kWrite ? writer_ : readers_;
    if (workers.busy == workers.count && workers.queue.size() == max_queue_) {
      const Refusal full(429, "the queue is full (--max-queue); try again later");
      return PayLater(debt, router_.Refuse(request, full));
    }
    ++router_.metrics().in_progress;
    debt->timer.async_wait([this, debt](error_code cancelled) {
      if (!cancelled) Pay(*debt, router_.Refuse(debt->exchange->request, TimedOut()));
    });
    workers.queue.push_back(std::move(debt));
    Work(workers);
  }

  // Outside the strand, but if possible on the thread that read the request and will send its
  // answer: waking another takes longer than many a search.
  void Work(Workers& workers) {
    if (workers.queue.empty() || workers.busy == workers.count) return;
    ++workers.busy;
    asio::defer(io_, [this, &workers, debt = workers.queue.front()] {
      Response response = router_.Answer(debt->exchange->request);
      asio::dispatch(strand_, [this, &workers, debt, response = std::move(response)]() mutable {
        --workers.busy;
        --router_.metrics().in_progress;
        Pay(*debt, std::move(response));
        Work(workers);
      });
    });
    workers.queue.pop_front();
  }

  // Not from within the connection's own call.
  void PayLater(const std::shared_ptr<Debt>& debt, Response response) {
    asio::post(strand_, [this, debt, response = std::move(response)] { Pay(*debt, response); });
  }

  void Pay(Debt& debt, Response response) {
    const std::shared_ptr<Connection> connection = std::move(debt.connection);
    if (connection == nullptr) return;
    router_.Count(debt.exchange->request, response.status);
    connection->Respond(*debt.exchange, std::move(response));
    debt.timer.cancel();
  }

  void Stop() {
    stopped_ = Clock::now();
    signals_.clear();  // A second signal ends the process at once.
    for (const auto& connection : connections_) connection->Dismiss();
    // The system has accepted these already, and their clients may have sent requests.
    acceptor_.non_blocking(true);
    for (error_code error; !error;) {
      tcp::socket socket = acceptor_.accept(error);
      if (!error) Add(std::move(socket));
    }
    acceptor_.close();
    sweeper_.cancel();
  }

  void Sweep() {
    const Clock::time_point now = Clock::now();
    const bool is_late = stopped_ && now > *stopped_ + timeout_ + kLinger;
    for (const auto& connection : connections_) {
      if (is_late || connection->IsSpent(now)) connection->Close();
    }
    Forget();
    router_.metrics().connections = connections_.size();
    if (stopped_ && connections_.empty() && !is_accepting_) return;
    if (!stopped_ && !is_accepting_) Accept();
    sweeper_.expires_after(stopped_ ? kTick / 10 : kTick);
    sweeper_.async_wait([this](error_code) { Sweep(); });
  }

  asio::io_context& io_;
  tcp::acceptor& acceptor_;
  const asio::any_io_executor strand_ = acceptor_.get_executor();
  Router& router_;
  const std::chrono::nanoseconds timeout_;
  const size_t max_queue_;
  Intake intake_;
  Workers readers_;
  Workers writer_{1};  // One, so that writes take effect in the order of their arrival.
  std::list<std::shared_ptr<Connection>> connections_;
  size_t most_connections_ = 0;
  bool is_accepting_ = false;
  std::optional<Clock::time_point> stopped_;
  asio::steady_timer sweeper_{strand_};
  asio::signal_set signals_{strand_, SIGTERM, SIGINT};
};

}  // namespace

absl::Status Listen(const Settings& settings, Router& router, const std::function<void()>& load,
                    const std::function<void(const std::string&)>& on_ready) {
  asio::io_context io;
  tcp::acceptor acceptor(asio::make_strand(io));
  error_code error;
  const tcp::endpoint address(asio::ip::make_address(settings.host, error), settings.port);
  const std::string host = address.address().is_v6() ? "[" + settings.host + "]" : settings.host;
  const auto failure = [&] {
    return Invalid("cannot listen on ", host, ":", settings.port, ": ", error.message());
  };
  if (!error) acceptor.open(address.protocol(), error);
  if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
  if (!error) acceptor.bind(address, error);
  if (error) return failure();
  load();
  Server server(io, acceptor, settings, router);
  acceptor.listen(tcp::acceptor::max_listen_connections, error);
  if (error) return failure();
  on_ready(absl::StrCat("http://", host, ":", acceptor.local_endpoint().port()));
  std::signal(SIGPIPE, SIG_IGN);  // Whoever reads the log may go away.
  server.Run();
  return absl::OkStatus();
}

}  // namespace rankex::cli::serve
