package rankex.opensearch.search;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.opensearch.core.tasks.TaskId;
import org.opensearch.index.shard.SearchOperationListener;
import org.opensearch.search.internal.ReaderContext;
import org.opensearch.search.internal.SearchContext;
import org.opensearch.search.rescore.RescoreContext;

/**
 * Shows a rescorer the search around it, and carries the hits' details from the query phase to the
 * fetch phase. With several shards those have separate contexts, and share only their reader.
 */
public final class ShardListener implements SearchOperationListener {
  /** The details of a reader's searches that may yet fetch. They go with the reader. */
  private static final class Waiting {
    /** A point in time serves many searches, and is not told of those that fetch nothing here. */
    private static final int MOST_SEARCHES = 1024;

    private final LinkedHashMap<TaskId, Map<Integer, HitDetails>> bySearch = new LinkedHashMap<>();

    static Waiting at(ReaderContext reader) {
      synchronized (reader) {
        if (reader.getFromContext(RankexRescorerBuilder.NAME) == null) {
          reader.putInContext(RankexRescorerBuilder.NAME, new Waiting());
        }
        return reader.getFromContext(RankexRescorerBuilder.NAME);
      }
    }

    synchronized void put(TaskId search, Map<Integer, HitDetails> details) {
      bySearch.put(search, details);
      if (bySearch.size() > MOST_SEARCHES) {
        bySearch.pollFirstEntry();
      }
    }

    synchronized Map<Integer, HitDetails> take(TaskId search) {
      return Objects.requireNonNullElseGet(bySearch.remove(search), HashMap::new);
    }
  }

  @Override
  public void onPreQueryPhase(SearchContext context) {
    ifOurs(context, search -> search.beginQuery(context));
  }

  @Override
  public void onQueryPhase(SearchContext context, long nanos) {
    ifOurs(
        context,
        search -> {
          if (!search.details().isEmpty()) {
            Waiting.at(context.readerContext()).put(searchOf(context), search.details());
          }
        });
  }

  @Override
  public void onPreFetchPhase(SearchContext context) {
    ifOurs(
        context,
        search -> search.beginFetch(Waiting.at(context.readerContext()).take(searchOf(context))));
  }

  @Override
  public void onFetchPhase(SearchContext context, long nanos) {
    ifOurs(context, search -> context.fetchResult().hits().forEach(search::addDetails));
  }

  private static TaskId searchOf(SearchContext context) {
    return context.getTask().getParentTaskId();
  }

  private static void ifOurs(SearchContext context, Consumer<ShardSearch> action) {
    for (RescoreContext rescore : context.rescore()) {
      if (rescore instanceof ShardSearch search) {
        action.accept(search);
      }
    }
  }
}
