name: blog
about: Dated blog posts, with the bloggers' demographics (Schler, Koppel, Argamon and Pennebaker).
_target_: authorlab.datasets.blog.read_blog
url: https://u.cs.biu.ac.il/~koppel/blogs/blogs.zip
