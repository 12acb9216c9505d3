package rankex.opensearch.search;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.opensearch.ResourceNotFoundException;
import org.opensearch.action.ActionRequest;
import org.opensearch.action.ActionRunnable;
import org.opensearch.action.search.SearchPhaseExecutionException;
import org.opensearch.action.search.SearchRequest;
import org.opensearch.action.search.SearchResponse;
import org.opensearch.action.search.ShardSearchFailure;
import org.opensearch.action.support.ActionFilter;
import org.opensearch.action.support.ActionFilterChain;
import org.opensearch.action.support.ActionRequestMetadata;
import org.opensearch.cluster.ClusterState;
import org.opensearch.cluster.block.ClusterBlockLevel;
import org.opensearch.core.action.ActionListener;
import org.opensearch.core.action.ActionResponse;
import org.opensearch.core.rest.RestStatus;
import org.opensearch.index.query.QueryBuilder;
import org.opensearch.search.SearchHit;
import org.opensearch.search.SearchHits;
import org.opensearch.search.SearchService;
import org.opensearch.search.aggregations.InternalAggregations;
import org.opensearch.search.builder.SearchSourceBuilder;
import org.opensearch.search.internal.InternalSearchResponse;
import org.opensearch.search.profile.SearchProfileShardResults;
import org.opensearch.search.rescore.RescorerBuilder;
import org.opensearch.tasks.Task;
import rankex.opensearch.Counters;
import rankex.opensearch.deploy.Catalog;
import rankex.opensearch.deploy.Version;
import rankex.opensearch.engine.Interrupt;
import rankex.opensearch.engine.Profile;

/**
 * The coordinating node's part in a search with our rescorer. On the way in it pins the version; on
 * the way out it runs the global phase. As a filter it needs no search pipeline to be set up.
 */
public final class Coordinator implements ActionFilter {
  private final Services services;
  private final Supplier<ClusterState> state;

  /** For what is too slow for the network threads on which requests and answers arrive. */
  private final Executor executor;

  private final FeatureTemplates templates;
  private final ShardWarnings warnings;

  public Coordinator(
      Services services,
      Supplier<ClusterState> state,
      Executor executor,
      FeatureTemplates templates,
      ShardWarnings warnings) {
    this.templates = templates;
    this.warnings = warnings;
    this.services = services;
    this.state = state;
    this.executor = executor;
  }

  /** After any filter that decides whether the search is allowed. */
  @Override
  public int order() {
    return Integer.MAX_VALUE;
  }

  @Override
  @SuppressWarnings("unchecked")
  public <Q extends ActionRequest, R extends ActionResponse> void apply(
      Task task,
      String action,
      Q request,
      ActionRequestMetadata<Q, R> metadata,
      ActionListener<R> listener,
      ActionFilterChain<Q, R> chain) {
    RankexRescorerBuilder rescorer =
        request instanceof SearchRequest search ? rescorerOf(search) : null;
    if (rescorer == null || rescorer.isPinned()) {
      chain.proceed(task, action, request, listener);
      return;
    }
    new Search(
            task,
            (SearchRequest) request,
            rescorer,
            (pinned, answer) -> chain.proceed(task, action, (Q) pinned, (ActionListener<R>) answer))
        .start((ActionListener<SearchResponse>) listener);
  }

  private static RankexRescorerBuilder rescorerOf(SearchRequest request) {
    if (request.source() == null || request.source().rescores() == null) {
      return null;
    }
    List<?> rescorers = request.source().rescores();
    for (int i = 0; i < rescorers.size(); i++) {
      if (rescorers.get(i) instanceof RankexRescorerBuilder rescorer) {
        if (i + 1 < rescorers.size()) {
          throw new IllegalArgumentException("[rankex] must be the last rescorer");
        }
        if (rescorer.windowSize() < 0) {
          throw new IllegalArgumentException("[window_size] must not be negative");
        }
        return rescorer;
      }
    }
    return null;
  }

  private final class Search {
    private final Task task;
    private final SearchRequest request;
    private final RankexRescorerBuilder rescorer;
    private final Rescore rescore;
    private final RankexRescorerBuilder.Pin pin;
    private final BiConsumer<SearchRequest, ActionListener<SearchResponse>> proceed;

    Search(
        Task task,
        SearchRequest request,
        RankexRescorerBuilder rescorer,
        BiConsumer<SearchRequest, ActionListener<SearchResponse>> proceed) {
      this.task = task;
      this.request = request;
      this.rescorer = rescorer;
      this.rescore = rescorer.rescore();
      this.pin = new RankexRescorerBuilder.Pin(version(), System.currentTimeMillis());
      this.proceed = proceed;
    }

    private Version version() {
      ClusterState cluster = state.get();
      // Until the cluster has recovered, the catalog only seems empty.
      cluster.blocks().globalBlockedRaiseException(ClusterBlockLevel.READ);
      try {
        return rescore.application() == null
            ? null
            : Catalog.of(cluster).version(rescore.application(), rescore.version());
      } catch (ResourceNotFoundException e) {
        throw new IllegalArgumentException(e.getMessage());
      }
    }

    void start(ActionListener<SearchResponse> listener) {
      if (pin.version() == null) {
        send(null, Map.of(), listener);
        return;
      }
      Profile ready =
          services
              .applications()
              .readyProfile(pin.version(), rescore.profile(), rescore.expression());
      if (ready != null) {
        run(ready, listener);
        return;
      }
      Interrupt interrupt = new Interrupt(task, request.source().timeout());
      Supplier<Profile> compile =
          () ->
              services
                  .applications()
                  .profile(pin.version(), rescore.profile(), rescore.expression(), interrupt);
      executor.execute(ActionRunnable.wrap(listener, answer -> run(compile.get(), answer)));
    }

    /** Holds the profile until the search has been answered. */
    private void run(Profile profile, ActionListener<SearchResponse> listener) {
      ActionListener<SearchResponse> closing =
          ActionListener.notifyOnce(ActionListener.runBefore(listener, profile::close));
      SearchSourceBuilder source = request.source();
      int from = source.from() < 0 ? SearchService.DEFAULT_FROM : source.from();
      int size = source.size() < 0 ? SearchService.DEFAULT_SIZE : source.size();
      try {
        // A search's timeout is for each shard, so here only cancelling counts.
        send(
            profile.hasGlobalPhase() && size > 0
                ? new GlobalPhase(
                    profile, rescore.body(pin.nowMillis()), from, size, new Interrupt(task, null))
                : null,
            renderFeatures(profile),
            closing);
      } catch (RuntimeException e) {
        closing.onFailure(e);
      }
    }

    private Map<String, QueryBuilder> renderFeatures(Profile profile) {
      List<Profile.Feature> defined =
          profile.features().stream()
              .filter(one -> one.definition() != null && !rescorer.givesFeature(one.name()))
              .toList();
      return defined.isEmpty() ? Map.of() : templates.render(defined, rescore.parameters());
    }

    private void send(
        GlobalPhase global,
        Map<String, QueryBuilder> features,
        ActionListener<SearchResponse> listener) {
      // OpenSearch's copies lack the search pipeline, inline or named, and where the request is
      // from.
      SearchSourceBuilder source = request.source().shallowCopy().clearRescorers();
      source.searchPipelineSource(request.source().searchPipelineSource());
      for (RescorerBuilder<?> earlier : request.source().rescores()) {
        source.addRescorer(
            earlier instanceof RankexRescorerBuilder ? rescorer.pinned(pin, features) : earlier);
      }
      if (global != null) {
        source.from(0).size(global.hitsNeeded());
      }
      SearchRequest copy = new SearchRequest(request).source(source).pipeline(request.pipeline());
      copy.setParentTask(request.getParentTask());
      copy.remoteAddress(request.remoteAddress());
      Executor finisher = global != null ? executor : Runnable::run;
      proceed.accept(
          copy,
          ActionListener.runBefore(
              ActionListener.wrap(
                  response ->
                      finisher.execute(
                          ActionRunnable.supply(listener, () -> finish(response, global))),
                  listener::onFailure),
              warnings.collect(task)::run));
    }

    private SearchResponse finish(SearchResponse response, GlobalPhase global) {
      // Input that one shard refuses would otherwise just cost that shard's hits, with HTTP 200.
      ShardSearchFailure[] refusals =
          Arrays.stream(response.getShardFailures())
              .filter(failure -> failure.status() == RestStatus.BAD_REQUEST)
              .toArray(ShardSearchFailure[]::new);
      if (refusals.length > 0 && !Boolean.TRUE.equals(request.allowPartialSearchResults())) {
        throw new SearchPhaseExecutionException("query", "a shard refused the search", refusals);
      }
      SearchHits all = response.getHits();
      SearchHit[] real =
          Arrays.stream(all.getHits())
              .filter(hit -> hit.getScore() != Scores.PLACEHOLDER)
              .toArray(SearchHit[]::new);
      SearchHits hits = new SearchHits(real, all.getTotalHits(), all.getMaxScore());
      if (global == null) {
        return real.length == all.getHits().length ? response : withHits(response, hits);
      }
      services.counters().add(Counters.Name.GLOBAL_PHASES, 1);
      return withHits(response, global.apply(hits));
    }
  }

  private static SearchResponse withHits(SearchResponse response, SearchHits hits) {
    InternalSearchResponse sections =
        new InternalSearchResponse(
            hits,
            (InternalAggregations) response.getAggregations(),
            response.getSuggest(),
            response.getProfileResults().isEmpty()
                ? null
                : new SearchProfileShardResults(response.getProfileResults()),
            response.isTimedOut(),
            response.isTerminatedEarly(),
            response.getNumReducePhases(),
            response.getInternalResponse().getSearchExtBuilders(),
            response.getInternalResponse().getProcessorResult());
    return new SearchResponse(
        sections,
        response.getScrollId(),
        response.getTotalShards(),
        response.getSuccessfulShards(),
        response.getSkippedShards(),
        response.getTook().millis(),
        response.getPhaseTook(),
        response.getShardFailures(),
        response.getClusters(),
        response.pointInTimeId());
  }
}
