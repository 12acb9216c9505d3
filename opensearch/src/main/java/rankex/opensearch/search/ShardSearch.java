package rankex.opensearch.search;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.ReaderUtil;
import org.apache.lucene.search.BooleanClause;
import org.apache.lucene.search.Explanation;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.TopDocs;
import org.apache.lucene.search.TotalHits;
import org.apache.lucene.util.BytesRef;
import org.opensearch.ExceptionsHelper;
import org.opensearch.common.logging.HeaderWarning;
import org.opensearch.common.lucene.search.Queries;
import org.opensearch.core.rest.RestStatus;
import org.opensearch.core.tasks.TaskCancelledException;
import org.opensearch.index.mapper.IdFieldMapper;
import org.opensearch.index.mapper.Uid;
import org.opensearch.index.query.ParsedQuery;
import org.opensearch.index.query.QueryBuilder;
import org.opensearch.index.query.QueryBuilderVisitor;
import org.opensearch.index.query.QueryShardContext;
import org.opensearch.search.SearchHit;
import org.opensearch.search.internal.SearchContext;
import org.opensearch.search.query.QuerySearchResult;
import org.opensearch.search.rescore.RescoreContext;
import org.opensearch.search.rescore.Rescorer;
import rankex.opensearch.Counters;
import rankex.opensearch.engine.Interrupt;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Ranking;
import rankex.opensearch.engine.Window;
import rankex.opensearch.gather.FeatureValues;
import rankex.opensearch.gather.FieldValues;
import rankex.opensearch.gather.Gatherer;

/** One phase of one search on one shard: gathers a window's values, and has them ranked. */
final class ShardSearch extends RescoreContext {
  private static final Pattern ROW = Pattern.compile("document \"(\\d+)\"");

  private static final Rescorer RESCORER =
      new Rescorer() {
        @Override
        public TopDocs rescore(TopDocs matches, IndexSearcher searcher, RescoreContext context)
            throws IOException {
          return ((ShardSearch) context).rescore(matches, searcher);
        }

        @Override
        public Explanation explain(
            int doc, IndexSearcher searcher, RescoreContext context, Explanation query) {
          return ((ShardSearch) context).explain(doc, query);
        }
      };

  private final Services services;
  private final Rescore rescore;
  private final RankexRescorerBuilder.Pin pin;
  private final Map<String, ParsedQuery> queries;
  private final QueryShardContext shard;

  private SearchContext context;
  private Interrupt interrupt = Interrupt.NEVER;
  private boolean isFetching;
  private boolean hasRankedTheHits;
  private Map<Integer, HitDetails> details = new HashMap<>();

  ShardSearch(
      int window,
      Services services,
      Rescore rescore,
      RankexRescorerBuilder.Pin pin,
      Map<String, ParsedQuery> queries,
      QueryShardContext shard) {
    super(window, RESCORER);
    this.services = services;
    this.rescore = rescore;
    this.pin = pin;
    this.queries = queries;
    this.shard = shard;
  }

  /** So that dfs_query_then_fetch collects the statistics of their terms. */
  @Override
  public List<ParsedQuery> getParsedQueries() {
    List<ParsedQuery> all = new ArrayList<>(queries.values());
    // The other phases ask too, for the queries that have names.
    if (context == null && !isFetching && rescore.text() != null) {
      try (Profile profile = openProfile()) {
        features().wordQueries(profile.features()).forEach(one -> all.add(new ParsedQuery(one)));
      }
    }
    return all;
  }

  private FeatureValues features() {
    return new FeatureValues(shard, queries, rescore.text());
  }

  void beginQuery(SearchContext context) {
    this.context = context;
    this.interrupt = new Interrupt(context.getTask(), context.timeout());
    Exact.search(context);
  }

  Map<Integer, HitDetails> details() {
    return details;
  }

  void beginFetch(Map<Integer, HitDetails> details) {
    this.details = details;
    isFetching = true;
  }

  void addDetails(SearchHit hit) {
    if (details.containsKey(hit.docId())) {
      details.get(hit.docId()).addTo(hit);
    }
  }

  private Explanation explain(int doc, Explanation query) {
    String profile =
        pin.version() == null
            ? "the rankex expression"
            : "rankex profile [%s] of [%s], version %d"
                .formatted(rescore.profile(), rescore.application(), pin.version().number());
    return details.containsKey(doc) ? details.get(doc).explain(profile, query) : query;
  }

  private TopDocs rescore(TopDocs matches, IndexSearcher searcher) throws IOException {
    refuseHybrid(context.request().source().query());
    boolean isOwn = claimsTheHits();
    ScoreDoc[] all = matches.scoreDocs;
    if (all.length == 0 || (!isOwn && isNested(all[0].doc, searcher))) {
      return matches;
    }
    int wanted = isOwn ? Math.min(all.length, context.from() + context.size()) : all.length;
    // Segments are read forwards. Of equal scores the earlier document wins, as in Lucene.
    ScoreDoc[] window = Arrays.copyOf(all, Math.min(all.length, getWindowSize()));
    Arrays.sort(window, Comparator.comparingInt(hit -> hit.doc));
    Ranking ranking = rankOrTimeOut(window, wanted, isOwn, searcher);

    List<ScoreDoc> hits = new ArrayList<>();
    for (int i = 0; i < ranking.size(); i++) {
      ScoreDoc hit =
          new ScoreDoc(window[ranking.rows()[i]].doc, Scores.ranked(ranking.scores()[i]));
      hits.add(hit);
      if (ranking.details()[i] != null || ranking.records()[i] != null) {
        details.put(hit.doc, new HitDetails(hit.score, ranking.details()[i], ranking.records()[i]));
      }
    }
    int next = ranking.size() + ranking.dropped();
    for (; hits.size() < wanted && next < all.length && !ranking.hasDropLimit(); next++) {
      ScoreDoc hit = new ScoreDoc(all[next].doc, Scores.unranked(all[next].score));
      hits.add(hit);
      if (isOwn && context.explain()) {
        details.put(hit.doc, new HitDetails(hit.score, null, null));
      }
    }
    if (hits.isEmpty() && isOwn) { // OpenSearch would fail on reading the best of none.
      hits.add(new ScoreDoc(all[0].doc, Scores.PLACEHOLDER));
    }
    TotalHits total = matches.totalHits;
    return new TopDocs(
        new TotalHits(Math.max(0, total.value() - ranking.dropped()), total.relation()),
        hits.toArray(ScoreDoc[]::new));
  }

  /** It calls rescorers for each of its queries, and then normalizes their scores apart. */
  private static void refuseHybrid(QueryBuilder query) {
    if (query == null) {
      return;
    }
    query.visit(
        new QueryBuilderVisitor() {
          @Override
          public void accept(QueryBuilder part) {
            if (part.getWriteableName().equals("hybrid")) {
              throw new IllegalArgumentException(
                  "[rankex] cannot rescore a [hybrid] query; match with the [should] of a [bool]"
                      + " query, give each part under [features], and fuse them in a global-phase");
            }
          }

          @Override
          public QueryBuilderVisitor getChildVisitor(BooleanClause.Occur occur) {
            return this;
          }
        });
  }

  /**
   * Whether this call is for the search's own hits, and not a top_hits aggregation's. Those come
   * first once they have been collected, unless there are none.
   */
  private synchronized boolean claimsTheHits() {
    QuerySearchResult result = context.queryResult();
    boolean isOwn =
        !hasRankedTheHits
            && !result.hasConsumedTopDocs()
            && result.topDocs().topDocs.scoreDocs.length > 0;
    hasRankedTheHits |= isOwn;
    return isOwn;
  }

  /** Under a nested aggregation the hits are parts of documents, which a profile does not rank. */
  private boolean isNested(int doc, IndexSearcher searcher) throws IOException {
    if (!shard.getMapperService().hasNested()) {
      return false;
    }
    List<LeafReaderContext> segments = searcher.getIndexReader().leaves();
    LeafReaderContext segment = segments.get(ReaderUtil.subIndex(doc, segments));
    return !shard
        .bitsetFilter(Queries.newNonNestedFilter())
        .getBitSet(segment)
        .get(doc - segment.docBase);
  }

  /** After a timeout no hit is ranked. */
  private Ranking rankOrTimeOut(
      ScoreDoc[] window, int wanted, boolean isOwn, IndexSearcher searcher) throws IOException {
    int flags =
        !isOwn
            ? 0
            : Profile.WITH_RECORD
                | (rescore.matchFeatures() ? Profile.WITH_FEATURES : 0)
                | (context.explain() ? Profile.WITH_EXPLANATION : 0);
    Counters counters = services.counters();
    try {
      return rank(window, wanted, flags, searcher);
    } catch (RuntimeException e) {
      if (ExceptionsHelper.status(e) == RestStatus.GATEWAY_TIMEOUT) {
        counters.add(Counters.Name.TIMEOUTS, 1);
        if (!context.request().allowPartialSearchResults()) {
          throw e;
        }
        context.queryResult().searchTimedOut(true);
        return Ranking.EMPTY;
      }
      counters.add(
          e instanceof TaskCancelledException
              ? Counters.Name.CANCELLATIONS
              : Counters.Name.FAILURES,
          1);
      throw e instanceof IllegalArgumentException ? withId(e, window, searcher) : e;
    }
  }

  private Ranking rank(ScoreDoc[] hits, int wanted, int flags, IndexSearcher searcher)
      throws IOException {
    try (Profile profile = openProfile();
        Window window = services.windows().take()) {
      long start = System.nanoTime();
      FieldValues fields = new FieldValues(shard, pin.version() == null);
      Gatherer gatherer =
          new Gatherer(profile, fields, features(), searcher, hits, window, interrupt);
      Ranking ranking =
          profile.rank(
              rescore.body(pin.nowMillis()),
              wanted,
              interrupt,
              hits.length,
              window,
              gatherer,
              flags);
      ranking.warnings().forEach(warning -> HeaderWarning.addWarning("rankex: {}", warning));
      Counters counters = services.counters();
      counters.add(Counters.Name.RANK_NANOS, System.nanoTime() - start - gatherer.nanos());
      counters.add(Counters.Name.GATHER_NANOS, gatherer.nanos());
      counters.add(Counters.Name.WINDOWS, 1);
      counters.add(Counters.Name.DOCUMENTS, hits.length);
      counters.add(Counters.Name.SOURCE_READS, fields.sourceReads());
      return ranking;
    }
  }

  private Profile openProfile() {
    if (pin.version() != null) {
      return services
          .applications()
          .profile(pin.version(), rescore.profile(), rescore.expression(), interrupt);
    }
    String schema = InlineSchema.of(rescore, shard, services.engine());
    return services.applications().inlineProfile(schema, rescore.expression(), interrupt);
  }

  /** Native code knows a document only by its row in the window. */
  private static RuntimeException withId(
      RuntimeException error, ScoreDoc[] window, IndexSearcher searcher) throws IOException {
    Matcher row = ROW.matcher(String.valueOf(error.getMessage()));
    if (!row.lookingAt()) {
      return error;
    }
    int doc = window[Integer.parseInt(row.group(1))].doc;
    BytesRef id =
        searcher
            .storedFields()
            .document(doc, Set.of(IdFieldMapper.NAME))
            .getBinaryValue(IdFieldMapper.NAME);
    return new IllegalArgumentException(
        "document ["
            + Uid.decodeId(id.bytes, id.offset, id.length)
            + "]"
            + error.getMessage().substring(row.end()));
  }
}
