package rankex.opensearch.deploy;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import org.opensearch.action.ActionListenerResponseHandler;
import org.opensearch.action.support.PlainActionFuture;
import org.opensearch.cluster.node.DiscoveryNode;
import org.opensearch.cluster.service.ClusterService;
import org.opensearch.common.inject.Inject;
import org.opensearch.common.unit.TimeValue;
import org.opensearch.threadpool.ThreadPool;
import org.opensearch.transport.ConnectTransportException;
import org.opensearch.transport.TransportService;
import rankex.opensearch.Counters;
import rankex.opensearch.deploy.Messages.Request;
import rankex.opensearch.deploy.Messages.Response;
import rankex.opensearch.engine.Engine;

/** What one node asks of all. The calls block, and pass over a node that has just left. */
public final class Nodes {
  private static final String LOAD = "cluster:admin/rankex/deploy[n]";
  private static final String STATS = "cluster:monitor/rankex/stats[n]";
  private static final TimeValue PATIENCE = TimeValue.timeValueMinutes(10);

  private final TransportService transport;
  private final ClusterService cluster;

  @Inject
  public Nodes(
      TransportService transport,
      ClusterService cluster,
      Applications applications,
      Engine engine,
      Counters counters) {
    this.transport = transport;
    this.cluster = cluster;
    serve(
        LOAD,
        request -> {
          applications.load(request.version);
          engine.releaseFreePages();
          return Map.of();
        });
    serve(
        STATS,
        request -> {
          Map<String, Object> stats = new LinkedHashMap<>();
          stats.put("name", cluster.localNode().getName());
          stats.put("native_bytes", engine.memoryInUse());
          stats.put("malloc_bytes", engine.mallocBytes());
          stats.put("loaded_applications", applications.size());
          stats.putAll(counters.toMap());
          return stats;
        });
  }

  /** Fails if a node that may have to rank cannot, as for lack of memory. */
  void load(Version version) {
    Request request = new Request();
    request.version = version;
    ask(LOAD, request, node -> node.isDataNode() || !node.isClusterManagerNode());
  }

  /** By node id. */
  Map<String, Object> stats() {
    return ask(STATS, new Request(), node -> true);
  }

  private void serve(String action, Function<Request, Map<String, Object>> answer) {
    transport.registerRequestHandler(
        action,
        ThreadPool.Names.GENERIC,
        Request::new,
        (request, channel, task) -> channel.sendResponse(new Response(answer.apply(request))));
  }

  private Map<String, Object> ask(String action, Request request, Predicate<DiscoveryNode> whom) {
    Map<String, PlainActionFuture<Response>> pending = new LinkedHashMap<>();
    for (DiscoveryNode node : cluster.state().nodes()) {
      if (whom.test(node)) {
        PlainActionFuture<Response> answer = PlainActionFuture.newFuture();
        pending.put(node.getId(), answer);
        transport.sendRequest(
            node, action, request, new ActionListenerResponseHandler<>(answer, Response::new));
      }
    }
    Map<String, Object> answers = new LinkedHashMap<>();
    pending.forEach(
        (node, answer) -> {
          try {
            answers.put(node, answer.actionGet(PATIENCE).body);
          } catch (ConnectTransportException e) {
            // It loads what it needs when it is back.
          }
        });
    return answers;
  }
}
