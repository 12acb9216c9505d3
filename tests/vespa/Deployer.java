import ai.vespa.models.evaluation.FunctionEvaluator;
import ai.vespa.models.evaluation.Model;
import ai.vespa.models.evaluation.RankProfilesConfigImporter;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.yahoo.config.FileReference;
import com.yahoo.config.application.api.FileRegistry;
import com.yahoo.config.model.NullConfigModelRegistry;
import com.yahoo.config.model.api.ValidationParameters;
import com.yahoo.config.model.application.provider.FilesApplicationPackage;
import com.yahoo.config.model.deploy.DeployState;
import com.yahoo.config.model.deploy.TestProperties;
import com.yahoo.filedistribution.fileacquirer.FileAcquirer;
import com.yahoo.tensor.IndexedTensor;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import com.yahoo.vespa.config.search.RankProfilesConfig;
import com.yahoo.vespa.config.search.core.RankingConstantsConfig;
import com.yahoo.vespa.config.search.core.RankingExpressionsConfig;
import com.yahoo.vespa.model.VespaModel;
import com.yahoo.vespa.model.application.validation.Validation;
import com.yahoo.yolean.Exceptions;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/**
 * Answers each line of JSON on standard input with one on standard output. It gives an application
 * to the code of Vespa's config server, and the resulting profile to the evaluator of its global
 * phase.
 */
public class Deployer {
  record Input(String type, double[] cells) {
    Tensor toTensor() {
      TensorType parsed = TensorType.fromSpec(type.equals("double") ? "tensor()" : type);
      return parsed.rank() == 0
          ? Tensor.from(cells[0])
          : IndexedTensor.Builder.of(parsed, cells).build();
    }
  }

  record Request(
      String application, String profile, List<String> functions, List<Map<String, Input>> rows) {}

  /** What a content node would be sent, and for each row the cells of each function. */
  record Answer(String error, Map<String, String> properties, List<List<double[]>> rows) {}

  /** A reference is a file's absolute path. Long expressions go beside the application. */
  record Distribution(Path application) implements FileRegistry, FileAcquirer {
    @Override
    public FileReference addFile(String path) {
      return new FileReference(application.resolve(path).toString());
    }

    @Override
    public FileReference addUri(String uri) {
      throw new UnsupportedOperationException(uri);
    }

    @Override
    public FileReference addBlob(String name, ByteBuffer blob) {
      try {
        Path path = Files.createTempFile(application.getParent(), "expression", ".txt");
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.WRITE)) {
          file.write(blob.slice());
        }
        return new FileReference(path.toString());
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }

    @Override
    public List<Entry> export() {
      return List.of();
    }

    @Override
    public File waitFor(FileReference reference, long timeout, TimeUnit unit) {
      return new File(reference.value());
    }

    @Override
    public void shutdown() {}
  }

  static VespaModel build(Distribution files) throws Exception {
    var application = FilesApplicationPackage.fromDir(files.application().toFile(), Map.of());
    application.validateFileExtensions(); // As Vespa Cloud does.
    var validation = new ValidationParameters();
    DeployState state =
        new DeployState.Builder()
            .applicationPackage(application)
            .fileRegistry(files)
            .properties(new TestProperties())
            .deployLogger((level, message) -> {})
            .build(validation);
    var model = new VespaModel(new NullConfigModelRegistry(), state);
    new Validation().validate(model, validation, state);
    return model;
  }

  static double[] evaluate(Model model, String function, Map<String, Input> row) {
    FunctionEvaluator evaluator = model.evaluatorOf(function);
    for (String argument : evaluator.function().arguments()) {
      evaluator.bind(argument, row.get(argument).toTensor());
    }
    var value = (IndexedTensor) evaluator.evaluate();
    double[] cells = new double[(int) value.size()];
    Arrays.setAll(cells, value::get);
    return cells;
  }

  static Answer answer(Request request) throws Exception {
    var files = new Distribution(Path.of(request.application()));
    var database = build(files).getSearchClusters().get(0).getDocumentDbs().get(0);
    var profiles = new RankProfilesConfig.Builder();
    var constants = new RankingConstantsConfig.Builder();
    var expressions = new RankingExpressionsConfig.Builder();
    database.getConfig(profiles);
    database.getConfig(constants);
    database.getConfig(expressions);
    var profile =
        profiles.build().rankprofile().stream()
            .filter(candidate -> candidate.name().equals(request.profile()))
            .findAny()
            .orElseThrow();

    Map<String, String> properties = new TreeMap<>();
    profile.fef().property().forEach(property -> properties.put(property.name(), property.value()));
    for (var expression : expressions.build().expression()) {
      properties.put(expression.name(), Files.readString(Path.of(expression.fileref().value())));
    }

    var alone = new RankProfilesConfig.Builder();
    alone.rankprofile(new RankProfilesConfig.Rankprofile.Builder(profile));
    Model model =
        new RankProfilesConfigImporter(files, null)
            .importFrom(alone.build(), constants.build(), expressions.build(), null)
            .get(request.profile());
    List<List<double[]>> rows = new ArrayList<>();
    for (Map<String, Input> row : request.rows()) {
      rows.add(request.functions().stream().map(name -> evaluate(model, name, row)).toList());
    }
    return new Answer(null, properties, rows);
  }

  public static void main(String[] arguments) throws IOException {
    var json = new ObjectMapper();
    var answers = System.out;
    System.setOut(System.err); // Some of Vespa's code prints.
    for (var lines = new Scanner(System.in, "UTF-8"); lines.hasNextLine(); ) {
      Answer answer;
      try {
        answer = answer(json.readValue(lines.nextLine(), Request.class));
      } catch (Exception | StackOverflowError error) {
        answer = new Answer(error.getClass() + ": " + Exceptions.toMessageString(error), null, null);
      }
      answers.println(json.writeValueAsString(answer));
    }
    System.exit(0); // Vespa leaves threads running.
  }
}
