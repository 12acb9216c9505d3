package rankex.opensearch.search;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import org.opensearch.action.search.SearchTransportService;
import org.opensearch.common.util.concurrent.ThreadContext;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.core.transport.TransportResponse;
import org.opensearch.tasks.Task;
import org.opensearch.transport.Transport;
import org.opensearch.transport.TransportException;
import org.opensearch.transport.TransportInterceptor;
import org.opensearch.transport.TransportRequest;
import org.opensearch.transport.TransportRequestOptions;
import org.opensearch.transport.TransportResponseHandler;
import org.opensearch.transport.stream.StreamTransportResponse;

/**
 * Keeps the Warning headers of all the shards of a search. OpenSearch goes on with those of
 * whichever shard answers last.
 */
public final class ShardWarnings implements TransportInterceptor {
  private static final String HEADER = "Warning";
  private static final Set<String> QUERY_PHASES =
      Set.of(SearchTransportService.QUERY_ACTION_NAME, SearchTransportService.QUERY_ID_ACTION_NAME);

  private final ThreadContext context;
  private final Map<Long, Set<String>> byTask = new ConcurrentHashMap<>();

  public ShardWarnings(ThreadContext context) {
    this.context = context;
  }

  /** Starts collecting. The result ends that, and adds the headers to its thread's answer. */
  Runnable collect(Task search) {
    Set<String> warnings = new CopyOnWriteArraySet<>();
    byTask.put(search.getId(), warnings);
    return () -> {
      byTask.remove(search.getId());
      warnings.forEach(warning -> context.addResponseHeader(HEADER, warning));
    };
  }

  @Override
  public AsyncSender interceptSender(AsyncSender sender) {
    return new AsyncSender() {
      @Override
      public <T extends TransportResponse> void sendRequest(
          Transport.Connection connection,
          String action,
          TransportRequest request,
          TransportRequestOptions options,
          TransportResponseHandler<T> handler) {
        Set<String> warnings =
            QUERY_PHASES.contains(action) ? byTask.get(request.getParentTask().getId()) : null;
        sender.sendRequest(
            connection,
            action,
            request,
            options,
            warnings == null ? handler : new Keeping<>(handler, warnings));
      }
    };
  }

  private final class Keeping<T extends TransportResponse> implements TransportResponseHandler<T> {
    private final TransportResponseHandler<T> handler;
    private final Set<String> warnings;

    Keeping(TransportResponseHandler<T> handler, Set<String> warnings) {
      this.handler = handler;
      this.warnings = warnings;
    }

    @Override
    public void handleResponse(T response) {
      warnings.addAll(context.getResponseHeaders().getOrDefault(HEADER, List.of()));
      handler.handleResponse(response);
    }

    @Override
    public void handleStreamResponse(StreamTransportResponse<T> response) {
      handler.handleStreamResponse(response);
    }

    @Override
    public void handleException(TransportException failure) {
      handler.handleException(failure);
    }

    @Override
    public void handleRejection(Exception failure) {
      handler.handleRejection(failure);
    }

    @Override
    public String executor() {
      return handler.executor();
    }

    @Override
    public T read(StreamInput in) throws IOException {
      return handler.read(in);
    }
  }
}
