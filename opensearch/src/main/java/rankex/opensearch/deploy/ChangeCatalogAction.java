package rankex.opensearch.deploy;

import java.io.IOException;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.opensearch.action.ActionType;
import org.opensearch.action.support.ActionFilters;
import org.opensearch.action.support.clustermanager.TransportClusterManagerNodeAction;
import org.opensearch.cluster.AckedClusterStateUpdateTask;
import org.opensearch.cluster.ClusterState;
import org.opensearch.cluster.block.ClusterBlockException;
import org.opensearch.cluster.block.ClusterBlockLevel;
import org.opensearch.cluster.metadata.IndexNameExpressionResolver;
import org.opensearch.cluster.service.ClusterService;
import org.opensearch.common.inject.Inject;
import org.opensearch.common.settings.Setting;
import org.opensearch.core.action.ActionListener;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.threadpool.ThreadPool;
import org.opensearch.transport.TransportService;
import rankex.opensearch.deploy.Messages.Request;
import rankex.opensearch.deploy.Messages.Response;

/**
 * On the cluster manager, adds the request's version, or else puts its number into service, or else
 * removes the application. Answers with "active", "acknowledged" and the versions "removed".
 */
public final class ChangeCatalogAction
    extends TransportClusterManagerNodeAction<Request, Response> {
  public static final ActionType<Response> TYPE =
      new ActionType<>("cluster:admin/rankex/catalog/change", Response::new);
  public static final Setting<Integer> KEPT_VERSIONS =
      Setting.intSetting(
          "plugins.rankex.kept_versions",
          10,
          2,
          Setting.Property.NodeScope,
          Setting.Property.Dynamic);

  @Inject
  public ChangeCatalogAction(
      TransportService transport,
      ClusterService cluster,
      ThreadPool threads,
      ActionFilters filters,
      IndexNameExpressionResolver resolver) {
    super(TYPE.name(), transport, cluster, threads, filters, Request::new, resolver);
  }

  @Override
  protected void clusterManagerOperation(
      Request request, ClusterState state, ActionListener<Response> listener) {
    clusterService.submitStateUpdateTask(
        "rankex [" + request.name + "]",
        new AckedClusterStateUpdateTask<>(request, listener) {
          private final Set<Version> removed = new HashSet<>();
          private int active;

          @Override
          public ClusterState execute(ClusterState current) {
            Catalog before = Catalog.of(current);
            Catalog after = change(before, request);
            removed.addAll(before.versions());
            removed.removeAll(after.versions());
            active = isRemoval(request) ? 0 : after.entry(request.name).active();
            return ClusterState.builder(current)
                .metadata(after.storedIn(current.metadata()))
                .build();
          }

          @Override
          protected Response newResponse(boolean acknowledged) {
            return new Response(
                Map.of(
                    "acknowledged",
                    acknowledged,
                    "active",
                    active,
                    "removed",
                    removed.stream().map(Version::toMap).toList()));
          }
        });
  }

  private static boolean isRemoval(Request request) {
    return request.version == null && request.number == 0;
  }

  private Catalog change(Catalog catalog, Request request) {
    if (isRemoval(request)) {
      return catalog.without(request.name);
    }
    int kept = clusterService.getClusterSettings().get(KEPT_VERSIONS);
    return request.version != null
        ? catalog.withVersion(request.name, request.version, kept)
        : catalog.withActive(request.name, request.number);
  }

  @Override
  protected String executor() {
    return ThreadPool.Names.SAME;
  }

  @Override
  protected Response read(StreamInput in) throws IOException {
    return new Response(in);
  }

  @Override
  protected ClusterBlockException checkBlock(Request request, ClusterState state) {
    return state.blocks().globalBlockedException(ClusterBlockLevel.METADATA_WRITE);
  }
}
