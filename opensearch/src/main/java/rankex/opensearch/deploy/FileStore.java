package rankex.opensearch.deploy;

import java.io.ByteArrayOutputStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.opensearch.ExceptionsHelper;
import org.opensearch.ResourceAlreadyExistsException;
import org.opensearch.ResourceNotFoundException;
import org.opensearch.action.admin.indices.create.CreateIndexRequest;
import org.opensearch.action.bulk.BulkItemResponse;
import org.opensearch.action.bulk.BulkRequest;
import org.opensearch.action.delete.DeleteRequest;
import org.opensearch.action.get.GetRequest;
import org.opensearch.action.index.IndexRequest;
import org.opensearch.cluster.service.ClusterService;
import org.opensearch.common.UUIDs;
import org.opensearch.common.action.ActionFuture;
import org.opensearch.common.unit.TimeValue;
import org.opensearch.common.util.concurrent.ThreadContext;
import org.opensearch.transport.client.Client;

/**
 * The files of applications, as they were uploaded, in a system index that every data node has a
 * copy of. The document ID/N is part N of a version: {"format": 1, "path": P, "content": base64}.
 * Parts with the same path are one file. All calls block.
 */
public final class FileStore {
  public static final String INDEX = ".rankex-files";
  private static final int FORMAT = 1;

  /** Small enough that G1 does not take a part's copies for humongous, and keep them for long. */
  private static final int PART_BYTES = 256 << 10;

  private static final int BATCH_BYTES = 2 << 20;
  private static final TimeValue PATIENCE = TimeValue.timeValueMinutes(2);

  private final Client client;
  private final ClusterService cluster;

  public FileStore(Client client, ClusterService cluster) {
    this.client = client;
    this.cluster = cluster;
  }

  /** The version that these files will be. */
  static Version plan(Map<String, byte[]> files, List<String> profiles) {
    int parts = files.values().stream().mapToInt(FileStore::partsOf).sum();
    long bytes = files.values().stream().mapToLong(contents -> contents.length).sum();
    String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    return new Version(0, UUIDs.randomBase64UUID(), parts, bytes, now, profiles);
  }

  void write(Version version, Map<String, byte[]> files) {
    createIndex();
    BulkRequest batch = new BulkRequest(INDEX);
    int part = 0;
    for (Map.Entry<String, byte[]> file : files.entrySet()) {
      byte[] contents = file.getValue();
      for (int i = 0; i < partsOf(contents); i++) {
        int start = i * PART_BYTES;
        byte[] piece =
            Arrays.copyOfRange(
                contents, start, start + Math.min(PART_BYTES, contents.length - start));
        batch.add(
            new IndexRequest(INDEX)
                .id(partId(version, part++))
                .source(Map.of("format", FORMAT, "path", file.getKey(), "content", piece)));
        if (batch.estimatedSizeInBytes() >= BATCH_BYTES || part == version.parts()) {
          send(batch);
          batch = new BulkRequest(INDEX);
        }
      }
    }
  }

  Map<String, byte[]> read(Version version) {
    Map<String, ByteArrayOutputStream> pieces = new TreeMap<>();
    for (int part = 0; part < version.parts(); part++) {
      GetRequest request = new GetRequest(INDEX, partId(version, part));
      Map<String, Object> document = await(() -> client.get(request)).getSourceAsMap();
      if (document == null) {
        throw new ResourceNotFoundException(
            "the files of the rankex application are no longer in [{}]; deploy it again", INDEX);
      }
      if (!Integer.valueOf(FORMAT).equals(document.get("format"))) {
        throw new IllegalStateException(
            "rankex's files have the format "
                + document.get("format")
                + ", which needs a later plugin");
      }
      pieces
          .computeIfAbsent((String) document.get("path"), path -> new ByteArrayOutputStream())
          .writeBytes(Base64.getDecoder().decode((String) document.get("content")));
    }
    Map<String, byte[]> files = new TreeMap<>();
    pieces.forEach((path, contents) -> files.put(path, contents.toByteArray()));
    return files;
  }

  void delete(Version version) {
    BulkRequest batch = new BulkRequest(INDEX);
    for (int part = 0; part < version.parts(); part++) {
      batch.add(new DeleteRequest(INDEX, partId(version, part)));
    }
    send(batch);
  }

  private static int partsOf(byte[] contents) {
    return Math.max(1, Math.ceilDiv(contents.length, PART_BYTES));
  }

  private static String partId(Version version, int part) {
    return version.id() + "/" + part;
  }

  private void createIndex() {
    if (cluster.state().metadata().hasIndex(INDEX)) {
      return;
    }
    CreateIndexRequest request =
        new CreateIndexRequest(INDEX)
            .mapping(Map.of("dynamic", false))
            // Its priority has it recover before the indexes whose searches need it.
            .settings(
                Map.of(
                    "number_of_shards",
                    1,
                    "auto_expand_replicas",
                    "0-all",
                    "hidden",
                    true,
                    "priority",
                    1000));
    try {
      await(() -> client.admin().indices().create(request));
    } catch (ResourceAlreadyExistsException e) {
      // Another upload was first.
    }
  }

  private void send(BulkRequest batch) {
    for (BulkItemResponse item : await(() -> client.bulk(batch))) {
      if (item.isFailed()) {
        throw ExceptionsHelper.convertToRuntime(item.getFailure().getCause());
      }
    }
  }

  /** As the plugin, since a user who may search or deploy need not have rights to this index. */
  @SuppressWarnings("try")
  <T> T await(Supplier<ActionFuture<T>> request) {
    try (ThreadContext.StoredContext user = client.threadPool().getThreadContext().stashContext()) {
      return request.get().actionGet(PATIENCE);
    }
  }
}
