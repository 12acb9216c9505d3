package rankex.opensearch.field;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.opensearch.action.ActionRequest;
import org.opensearch.action.bulk.BulkItemRequest;
import org.opensearch.action.bulk.BulkShardRequest;
import org.opensearch.action.support.ActionFilter;
import org.opensearch.action.support.ActionFilterChain;
import org.opensearch.action.support.ActionRequestMetadata;
import org.opensearch.action.update.UpdateRequest;
import org.opensearch.cluster.ClusterState;
import org.opensearch.cluster.metadata.IndexAbstraction;
import org.opensearch.cluster.metadata.IndexMetadata;
import org.opensearch.cluster.metadata.IndexNameExpressionResolver;
import org.opensearch.common.xcontent.support.XContentMapValues;
import org.opensearch.core.action.ActionListener;
import org.opensearch.core.action.ActionResponse;
import org.opensearch.tasks.Task;

/** Refuses an update that would erase a tensor which is not in _source. */
public final class UpdateGuard implements ActionFilter {
  private final Supplier<ClusterState> state;
  private final IndexNameExpressionResolver resolver;

  public UpdateGuard(Supplier<ClusterState> state, IndexNameExpressionResolver resolver) {
    this.state = state;
    this.resolver = resolver;
  }

  /** After any filter that decides whether the update is allowed. */
  @Override
  public int order() {
    return Integer.MAX_VALUE;
  }

  @Override
  public <Q extends ActionRequest, R extends ActionResponse> void apply(
      Task task,
      String action,
      Q request,
      ActionRequestMetadata<Q, R> metadata,
      ActionListener<R> listener,
      ActionFilterChain<Q, R> chain) {
    if (request instanceof UpdateRequest update) {
      String name = resolver.resolveDateMathExpression(update.index());
      IndexAbstraction target = state.get().metadata().getIndicesLookup().get(name);
      check(update, target != null ? target.getWriteIndex() : null);
    } else if (request instanceof BulkShardRequest bulk) {
      abortErasingItems(bulk);
    }
    chain.proceed(task, action, request, listener);
  }

  private void abortErasingItems(BulkShardRequest bulk) {
    for (BulkItemRequest item : bulk.items()) {
      if (item.request() instanceof UpdateRequest update) {
        try {
          check(update, state.get().metadata().index(bulk.index()));
        } catch (RuntimeException e) { // Also for a document that does not parse.
          item.abort(bulk.index(), e);
        }
      }
    }
  }

  private static void check(UpdateRequest update, IndexMetadata index) {
    List<LeftOutTensor> tensors = LeftOutTensor.in(index);
    if (tensors.isEmpty()) {
      return;
    }
    Map<String, Object> given =
        update.script() == null && update.doc() != null ? update.doc().sourceAsMap() : Map.of();
    for (LeftOutTensor tensor : tensors) {
      // A null that is given unsets the field on purpose.
      if (XContentMapValues.extractValue(tensor.name(), given, "null") == null) {
        throw new IllegalArgumentException(
            "the update of [%s] would erase the tensor [%s], which the index [%s] leaves out of _source; give it under [doc], use _update_by_query, or reindex into an index that keeps it"
                .formatted(update.id(), tensor.name(), index.getIndex().getName()));
      }
    }
  }
}
