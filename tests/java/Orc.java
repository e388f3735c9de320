import java.sql.Date;
import java.sql.Timestamp;
import java.time.LocalDate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.hadoop.hive.serde2.io.DateWritable;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;

/** Arguments: a file whose dates to print, a file to write as Hive 2 does, and the days to write. */
public class Orc {
  public static void main(String[] arguments) throws Exception {
    var settings = new Configuration();
    var options = OrcFile.readerOptions(settings).convertToProlepticGregorian(true);
    var reader = OrcFile.createReader(new Path(arguments[0]), options);
    System.out.println(reader.getStripeStatistics().size());
    System.out.println(reader.getStatistics()[1].getNumberOfValues());
    var batch = reader.getSchema().createRowBatch();
    for (var rows = reader.rows(); rows.nextBatch(batch); ) {
      for (int row = 0; row < batch.size; ++row) {
        System.out.println(LocalDate.ofEpochDay(((LongColumnVector) batch.cols[0]).vector[row]));
      }
    }

    var schema = TypeDescription.fromString("struct<d:date,t:timestamp>");
    batch = schema.createRowBatch();
    for (int i = 2; i < arguments.length; ++i, ++batch.size) {
      ((LongColumnVector) batch.cols[0]).vector[batch.size] = DateWritable.dateToDays(Date.valueOf(arguments[i]));
      ((TimestampColumnVector) batch.cols[1]).set(batch.size, Timestamp.valueOf(arguments[i] + " 12:00:00.5"));
    }
    try (var writer = OrcFile.createWriter(new Path(arguments[1]), OrcFile.writerOptions(settings).setSchema(schema))) {
      writer.addRowBatch(batch);
    }
  }
}
