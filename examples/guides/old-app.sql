-- An application's SQLite database, with the faults that old ones tend to have.
CREATE TABLE Members (
  MemberID INTEGER PRIMARY KEY AUTOINCREMENT,
  Login VARCHAR(20) NOT NULL UNIQUE,
  JoinedAt DATETIME NOT NULL
);
CREATE TABLE Posts (
  PostID INTEGER PRIMARY KEY AUTOINCREMENT,
  MemberID INTEGER NOT NULL REFERENCES Members (MemberID),
  Title TEXT NOT NULL,
  Edits INTEGER NOT NULL DEFAULT 0
);
CREATE VIEW PostCounts AS SELECT MemberID, count(*) AS Total FROM Posts GROUP BY MemberID;
CREATE TRIGGER CountEdits AFTER UPDATE OF Title ON Posts BEGIN
  UPDATE Posts SET Edits = Edits + 1 WHERE PostID = NEW.PostID;
END;

-- The application stored its times as seconds since 1970.
INSERT INTO Members VALUES (1, 'admin', 1767225600), (2, 'editor', 1769904000);
INSERT INTO Posts VALUES (1, 1, 'Welcome', 0), (2, 2, 'House rules', 3), (3, 2, 'Spring meeting', 1);
