// Applies feeds with Vespa's document library. For each line {"schema": TEXT, "feed": TEXT} of
// standard input it prints {"documents": [...]} as they are afterwards, or {"error": TEXT}. With a
// "script" in the indexing language, it prints what that makes of each.

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.yahoo.document.Document;
import com.yahoo.document.DocumentId;
import com.yahoo.document.DocumentOperation;
import com.yahoo.document.DocumentPut;
import com.yahoo.document.DocumentTypeManager;
import com.yahoo.document.DocumentUpdate;
import com.yahoo.document.config.DocumentmanagerConfig;
import com.yahoo.document.json.JsonReader;
import com.yahoo.document.json.JsonWriter;
import com.yahoo.document.select.DocumentSelector;
import com.yahoo.document.select.Result;
import com.yahoo.schema.ApplicationBuilder;
import com.yahoo.vespa.configmodel.producers.DocumentManager;
import com.yahoo.vespa.indexinglanguage.expressions.Expression;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

public class Feeder {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, DocumentTypeManager> TYPES = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      var answer = JSON.createObjectNode();
      try {
        var documents = answer.putArray("documents");
        for (Document document : feed(request.get("schema").asText(), request.get("feed").asText())) {
          if (request.has("script")) document = run(request.get("script").asText(), document);
          documents.add(JSON.readTree(JsonWriter.toByteArray(document)));
        }
      } catch (Exception error) {
        answer.put("error", error.toString());
      }
      System.out.write(JSON.writeValueAsBytes(answer));
      System.out.println();
    }
  }

  private static DocumentTypeManager types(String schema) throws Exception {
    if (!TYPES.containsKey(schema)) {
      var model = ApplicationBuilder.createFromString(schema).getModel();
      var config = new DocumentManager().produce(model, new DocumentmanagerConfig.Builder());
      TYPES.put(schema, new DocumentTypeManager(config.build()));
    }
    return TYPES.get(schema);
  }

  private static Iterable<Document> feed(String schema, String feed) throws Exception {
    var bytes = new ByteArrayInputStream(feed.getBytes(StandardCharsets.UTF_8));
    var reader = new JsonReader(types(schema), bytes, new JsonFactory());
    Map<DocumentId, Document> store = new LinkedHashMap<>();
    for (DocumentOperation operation; (operation = reader.next()) != null; ) {
      Document old = store.get(operation.getId());
      if (!holds(operation, old)) continue;
      if (operation instanceof DocumentPut put) {
        store.put(put.getId(), put.getDocument());
      } else if (operation instanceof DocumentUpdate update) {
        update.applyTo(old);
      } else {
        store.remove(operation.getId());
      }
    }
    return store.values();
  }

  private static Document run(String text, Document document) throws Exception {
    Expression script = Expression.fromString(text);
    script.resolve(document.getDataType());
    return Expression.execute(script, document);
  }

  private static boolean holds(DocumentOperation operation, Document old) throws Exception {
    if (operation.getCondition() == null || !operation.getCondition().isPresent()) return true;
    var selector = new DocumentSelector(operation.getCondition().getSelection());
    return old != null && selector.accepts(new DocumentPut(old)) == Result.TRUE;
  }
}
