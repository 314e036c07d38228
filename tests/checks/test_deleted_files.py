"""A change that deletes a file of any kind is reviewed to its end."""


def test_deleting_a_file_of_sql_leaves_the_review_complete(repo, redline):
    repo.commit(
        {
            "menu.sql": "CREATE TABLE menu (id int);\nINSERT INTO menu VALUES ('system:user:list');\n",
            "A.java": "class A { @PreAuthorize(\"@ss.hasPermission('system:user:list')\") void a() {} }\n",
        }
    )
    repo.git("rm", "-q", "menu.sql")
    assert redline("review", "--format", "json").json["status"] == "complete"
