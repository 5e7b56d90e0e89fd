name: table
about: Your own table (CSV, JSON, Parquet, Excel) or export (RIS, BibTeX, mbox), given as dataset.path.
_target_: authorlab.datasets.table.read_table
encoding: null # of files that are not Unicode; null detects it, and logs the result
header: null # the columns of a file that has no header, such as [user,item,rating]
sheet: null # a sheet, or a list of them; null selects those with the data
